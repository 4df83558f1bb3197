"""Text from callers or data, made safe to show to a person."""


def printable(text: str) -> str:
    """Escape sequences, line breaks and direction overrides are shown, never obeyed."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in text)
