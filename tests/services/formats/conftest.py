import pytest
from openpyxl import Workbook

from regweave.contract.errors import InputError
from regweave.formats import read


@pytest.fixture
def save(tmp_path):
    """Saves text or bytes as they are, and a list of rows as a workbook."""

    def save(content, name="input.txt"):
        path = tmp_path / name
        if isinstance(content, list):
            book = Workbook()
            for row in content:
                book.active.append(row)
            book.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def refusal():
    """The message with which a file is refused. It must name the file."""

    def refusal(path, kind="expression", **options):
        with pytest.raises(InputError) as caught:
            read(path, kind, **options)
        assert str(path) in str(caught.value)
        return str(caught.value).replace(str(path), "")

    return refusal
