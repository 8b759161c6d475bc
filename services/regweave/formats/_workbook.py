"""A worksheet's cells as text."""

import datetime
import io
import zipfile
from typing import Any

from regweave.contract.errors import InputError, some
from regweave.formats._source import Source

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(source: Source) -> bool:
    """Whether the file is a real workbook. Many an .xls file is text."""
    return source.content.startswith((_ZIP, _OLE))


def read_worksheet(source: Source, wanted: str | None) -> tuple[list[list[str]], list[str]]:
    """The cells of the named worksheet, or of the first with content; and the others' names."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if source.content.startswith(_ZIP):
            members = zipfile.ZipFile(io.BytesIO(source.content)).infolist()
            source.check_size(sum(member.file_size for member in members))
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.content))
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if wanted is not None and wanted not in book.sheet_names:
            raise source.error(f"it has no worksheet {wanted!r}, only {some(names, 12)}.")
        for name in names if wanted is None else [wanted]:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            rows = [[c if isinstance(c, str) else _text(c) for c in row] for row in cells]
            if any(map(any, rows)):
                return rows, [other for other in names if other != name and wanted is None]
    except (InputError, KeyboardInterrupt, SystemExit, MemoryError):
        raise
    except BaseException as error:  # A panic in calamine is not an Exception.
        raise source.error(
            f"it is not a workbook that can be opened ({error}). If it is a zip archive, unpack "
            "it; otherwise save it again as xlsx or CSV, without a password."
        ) from None
    return [], []


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(getattr(cell, "value", cell))  # An error such as #DIV/0! has a value.
