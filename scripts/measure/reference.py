"""The model on onnxruntime, as the peer of our own inference, and our vectors out of a store."""

import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import numpy
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

Vector = NDArray[numpy.float32]

WIDTH = 384
CHECKSUM_BYTES = 16
HARD_TEXTS = (
    "Deploys go through Argo, and production needs a manual promote.",
    "Crème brûlée, naïve façade, Ångström, İstanbul, Straße, Đà Nẵng, ΟΔΟΣ, ёлка",
    "用户喜欢喝绿茶，不喝咖啡。東京でガスを止める。한국어 메모",  # noqa: RUF001
    'fn main() {\n\tlet xs: Vec<u8> = vec![0x1f; 3];\n\tprintln!("{xs:?}"); // TODO_NOW\n}',
    "emoji 🎉in a word, soft\u00adhyphen, zero\u200bwidth, “quotes” — and " + "x" * 120,
    "काम और ข้าว مرحبا שלום",
    ".".join("abcdefghij" * 19),
)


class Reference:
    """On one thread."""

    def __init__(self, model: Path) -> None:
        tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=256)
        self.tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        weights = str(model / "onnx/model_quantized.onnx")
        self.session = onnxruntime.InferenceSession(weights, options)

    def embed(self, text: str) -> Vector:
        ids = numpy.array([self.tokenizer.encode(text).ids], dtype=numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean: Vector = self.session.run(None, inputs)[0][0].mean(axis=0)
        return mean / numpy.linalg.norm(mean)


def stored_vectors(database: Path) -> list[Vector]:
    """The last vector of each memory in a plain store that is not in use."""
    with closing(sqlite3.connect(database)) as store:
        notes = store.execute("SELECT body FROM notes WHERE name LIKE 'vectors-%'").fetchall()
    vectors = []
    for (body,) in notes:
        # The scale, two bytes of length, and the values.
        last = body[:-CHECKSUM_BYTES][-(4 + 2 + WIDTH) :]
        values = numpy.frombuffer(last[-WIDTH:], dtype=numpy.int8).astype(numpy.float32)
        vectors.append(values * struct.unpack("<f", last[:4])[0])
    return vectors


def least_agreement(model: Path, database: Path) -> float:
    """For a store that holds HARD_TEXTS, each under a number, which is left out of its vector."""
    ours, reference = numpy.array(stored_vectors(database)), Reference(model)
    return min(float((ours @ reference.embed(text)).max()) for text in HARD_TEXTS)
