"""One sheet of a spreadsheet."""

from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from plantgate.sources.files.options import Options, unreadable
from plantgate.sources.files.sheet import Sheet, tidy


def read_workbook(path: Path, options: Options, copy: Path) -> Sheet:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            names = workbook.sheet_names
            if options.sheet is not None and options.sheet not in names:
                raise unreadable(f"It has no sheet {options.sheet!r}.", f"Set `sheet` to one of: {', '.join(names)}.")
            sheets = map(workbook.get_sheet_by_name, names if options.sheet is None else [options.sheet])
            chosen = next((each for each in sheets if each.height), None)
    except CalamineError as error:
        raise unreadable(
            f"It is not a workbook that can be read: {error}.", "Save it as xlsx, with no password."
        ) from None
    rows = ([_text(cell) for cell in row] for row in (chosen.iter_rows() if chosen else ()))
    sheet = tidy(path, enumerate(rows, 1), options.header_line, copy)
    if chosen and options.sheet is None and len(names) > 1:
        sheet.notes.append(
            f"Only sheet {chosen.name!r} is read, of {', '.join(map(repr, names))}. `sheet` chooses one."
        )
    return sheet


def _text(cell: object) -> str:
    # A workbook stores every number as a float.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell)
