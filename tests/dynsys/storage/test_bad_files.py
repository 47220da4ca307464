"""Rejection of damaged, edited and foreign files by `load_result`."""

import hashlib
import json
import pickle
import zipfile

import pytest

import dynsys
from dynsys import InputError


@pytest.fixture
def result_path(sample_factory, tmp_path):
    return sample_factory("Equilibria").save(tmp_path / "result.dynsys")


def rewrite_archive(result_path, old_text, new_text, update_checksum=True, array_bytes=b""):
    with zipfile.ZipFile(result_path) as archive:
        text, checksum = archive.read("result.json").decode(), archive.read("sha256.txt")
    assert old_text in text
    edited_json = text.replace(old_text, new_text, 1).encode()
    with zipfile.ZipFile(result_path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("result.json", edited_json)
        archive.writestr("arrays.bin", array_bytes)
        archive.writestr("sha256.txt", hashlib.sha256(edited_json).hexdigest() if update_checksum else checksum)


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        ('"version":1', '"version":2', "version 2 of the format"),
        ('"dynsys result"', '"other"', "not a saved result"),
        ('"kind":"equilibria"', '"kind":"os.system"', "kind 'os.system'.*Upgrade"),
        ('"complete":true', '"proof":true', "field 'proof'.*Upgrade"),
        ('"complete":true,', "", "damaged"),
        ("true", '{"pickle":""}', "kind 'pickle'"),
        ("true", '{"array":["object",[1],0]}', "damaged"),
        ("true", '{"array":["float64",[1000000,1000000],0]}', "damaged"),
        ("true", '{"record":99}', "damaged"),
        ("true", '{"expression":["eval"]}', "damaged"),
        pytest.param("true", "[" * 10**5 + "]" * 10**5, "damaged", id="deep-nesting"),
        ("a + b*x", "__import__('os')", "Cannot read .*: .*x"),
    ],
)
def test_invalid_content_raises_input_error(result_path, old_text, new_text, message):
    rewrite_archive(result_path, old_text, new_text)
    with pytest.raises(InputError, match=message):
        dynsys.load_result(result_path)


def test_checksum_accepts_repacking_and_detects_edits(result_path, sample_factory):
    rewrite_archive(result_path, "", "", update_checksum=False)
    assert dynsys.load_result(result_path).to_dict() == sample_factory("Equilibria").to_dict()
    rewrite_archive(result_path, '"complete":true', '"complete":false', update_checksum=False)
    with pytest.raises(InputError, match="changed since it was saved"):
        dynsys.load_result(result_path)


def test_zip_bomb_is_rejected_before_extraction(result_path):
    rewrite_archive(result_path, "", "", array_bytes=bytes(101_000_000))
    with pytest.raises(InputError, match="expands to"):
        dynsys.load_result(result_path)


def test_bit_flips_and_truncation_never_load_a_different_result(result_path, sample_factory):
    original, rejected_count = result_path.read_bytes(), 0
    for index in range(len(original)):
        flipped = original[:index] + bytes([original[index] ^ 1 << index % 8]) + original[index + 1 :]
        for content in (flipped, original[:index]):
            result_path.write_bytes(content)
            try:
                assert dynsys.load_result(result_path).to_dict() == sample_factory("Equilibria").to_dict()
            except InputError:
                rejected_count += 1
    assert rejected_count > 1.8 * len(original)  # the other flips are in ZIP metadata, such as timestamps


@pytest.mark.parametrize("content", [b"", json.dumps({}).encode(), pickle.dumps([1])])
def test_files_of_other_formats_are_rejected(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(InputError, match="not a saved result"):
        dynsys.load_result(tmp_path / "other")
