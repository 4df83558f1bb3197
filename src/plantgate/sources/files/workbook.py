"""One sheet of a spreadsheet."""

import fnmatch
import zipfile
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from plantgate.sources.files.options import Options, counted, unreadable
from plantgate.sources.files.sheet import Sheet, tidy

_ERROR_CELL = b' t="e"'


def read_workbook(path: Path, options: Options, copy: Path) -> Sheet:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            names = workbook.sheet_names
            if options.sheet is not None and options.sheet not in names:
                raise unreadable(f"It has no sheet {options.sheet!r}.", f"Set `sheet` to one of: {', '.join(names)}.")
            sheets = map(workbook.get_sheet_by_name, names if options.sheet is None else [options.sheet])
            chosen = max(sheets, key=lambda each: each.height * each.width)
    except CalamineError as error:
        raise unreadable(
            f"It is not a workbook that can be read: {error}.", "Save it as xlsx, with no password."
        ) from None
    rows = ([_text(cell) for cell in row] for row in (chosen.iter_rows() if chosen.height else ()))
    sheet = tidy(path, enumerate(rows, 1), options.header_line, copy)
    if options.sheet is None and len(names) > 1:
        sheet.notes.append(
            f"Only the largest sheet, {chosen.name!r}, is read of {', '.join(map(repr, names))}. `sheet` chooses one."
        )
    if errors := _count_errors(path):
        sheet.notes.append(f"The workbook has an error such as #DIV/0! in {counted(errors, 'cell')}, read as empty.")
    return sheet


def _count_errors(path: Path) -> int:
    """Calamine gives an error cell as an empty one, so they are counted in the workbook's XML."""
    if not zipfile.is_zipfile(path):
        return 0
    count = 0
    with zipfile.ZipFile(path) as archive:
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as xml:
                end = b""
                while block := xml.read(1 << 20):
                    count += (end + block).count(_ERROR_CELL)
                    end = block[1 - len(_ERROR_CELL) :]
    return count


def _text(cell: object) -> str:
    # A workbook stores every number as a float.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell)
