"""The code words with which each family's opcode space is swept.

Every operand field holds a register number of its own, so the disassembly shows which fields an opcode has and how
wide each is. A decoder may insist that an unused field is zero, so each format is tried with several fillings.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

D0, D1, S0, S1, S2, S3 = 32, 40, 64, 96, 80, 16
SLOT_OF_REGISTER = {D0: "d0", D1: "d1", S0: "s0", S1: "s1", S2: "s2", S3: "s3"}
VECTOR = 256
LITERAL = 0xBF801234


@dataclass(frozen=True)
class Format:
    name: str
    fixed: int
    opcode_shift: int
    opcodes: int
    fillings: Sequence[int]
    high_opcode_bit: int | None = None
    """Where the opcode's fourth bit is, if apart from the others."""

    def code(self, number: int, filling: int) -> int:
        if self.high_opcode_bit is not None:
            number, filling = number % 8, filling | number // 8 << self.high_opcode_bit
        return self.fixed | number << self.opcode_shift | filling


@dataclass(frozen=True)
class Family:
    name: str
    processor: str
    mask: str
    formats: Sequence[Format]


def mixes(*choices: Sequence[int]) -> list[int]:
    return [sum(choice) for choice in product(*choices)]


def subsets(*fields: int) -> list[int]:
    return mixes(*((0, field) for field in fields))


def short(name: str, fixed: int, opcode_shift: int, opcodes: int, fillings: Sequence[int]) -> Format:
    return Format(name, fixed | LITERAL << 32, opcode_shift, opcodes, fillings)


V0, V1, V2 = (VECTOR + S0) << 32, (VECTOR + S1) << 41, (VECTOR + S2) << 50
LONG_SOURCES = [0, V0, V0 | V1, V0 | S1 << 41, S0 << 32 | S1 << 41, V0 | V1 | V2, V0 | V1 | S2 << 50]
VOP3 = [0, *mixes([D0, D0 | D1 << 8], LONG_SOURCES), D0 | V0 | S1 << 41 | S2 << 50, 126 | V0 | V1]
VOP3P = mixes([D0], [0, 1 << 14 | 3 << 59], [V0, V0 | V1, V0 | V1 | V2])
DS = subsets(S0 << 32, S1 << 40, S2 << 48, D0 << 56)
SMEM = subsets(S0 // 2, D0 << 6, S1 << 57)
BUFFER = S0 << 32 | S1 << 40 | S3 // 4 << 48 | S2 << 56
DEFAULT_DATA_FORMAT = 1 << 19

SHORT_FORMATS = [
    short("sop2", 0b10 << 30, 23, 96, [D0 << 16 | S1 << 8 | S0]),
    short("sopk", 0b1011 << 28, 23, 29, subsets(D0 << 16)),
    short("sop1", 0b101111101 << 23, 8, 256, subsets(D0 << 16, S0)),
    short("sopc", 0b101111110 << 23, 16, 128, [S1 << 8 | S0]),
    short("sopp", 0b101111111 << 23, 16, 128, [0, 1]),
    short("vop2", 0, 25, 62, [D0 << 17 | S1 << 9 | VECTOR + S0]),
    short("vop1", 0b0111111 << 25, 9, 256, subsets(D0 << 17, VECTOR + S0)),
    short("vopc", 0b0111110 << 25, 17, 256, [S1 << 9 | VECTOR + S0]),
]


def flat_formats(segment_shift: int, returns: int, scratch_vector_address: int, off: int) -> list[Format]:
    data = subsets(S0 << 32, S1 << 40, D0 << 56 | returns)
    return [
        Format("flat", 0b110111 << 26, 18, 128, mixes(data, [0, off << 48])),
        Format(
            "scratch", 0b110111 << 26 | 1 << segment_shift, 18, 128, mixes(data, [S2 << 48 | scratch_vector_address])
        ),
        Format("global", 0b110111 << 26 | 2 << segment_shift, 18, 128, mixes(data, [S2 << 48])),
    ]


CDNA3_FORMATS = [
    *SHORT_FORMATS,
    Format("smem", 0b110000 << 26, 18, 256, mixes(SMEM, [0, 1 << 14 | 1 << 17])),
    Format("vop3", 0b110100 << 26, 16, 896, VOP3),
    Format("vop3p", 0b110100111 << 23, 16, 128, VOP3P),
    Format("ds", 0b110110 << 26, 17, 256, DS),
    Format("mubuf", 0b111000 << 26, 18, 128, [0, BUFFER | 1 << 12]),
    Format("mtbuf", 0b111010 << 26, 15, 16, [BUFFER | DEFAULT_DATA_FORMAT | 1 << 12]),
    *flat_formats(segment_shift=14, returns=1 << 16, scratch_vector_address=1 << 13, off=0),
]
RDNA3_FORMATS = [
    *SHORT_FORMATS,
    Format("smem", 0b111101 << 26, 18, 256, SMEM),
    Format("vop3", 0b110101 << 26, 16, 1024, VOP3),
    Format("vop3p", 0b11001100 << 24, 16, 128, VOP3P),
    Format("ds", 0b110110 << 26, 18, 256, DS),
    Format("mubuf", 0b111000 << 26, 18, 256, [0, BUFFER | 1 << 54]),
    Format("mtbuf", 0b111010 << 26, 15, 16, [BUFFER | DEFAULT_DATA_FORMAT | 1 << 54]),
    *flat_formats(segment_shift=16, returns=1 << 14, scratch_vector_address=1 << 55, off=124),
    Format("dualx", 0b110010 << 26 | 8 << 17 | 257 << 32 | LITERAL << 64, 22, 16, [D0 << 56 | VECTOR + S0]),
    Format("dualy", 0b110010 << 26 | 8 << 22 | 257 | LITERAL << 64, 17, 32, [(VECTOR + S0) << 32]),
]


def changed(formats: Sequence[Format], *others: Format) -> list[Format]:
    by_name = {form.name: form for form in others}
    return [by_name.get(form.name, form) for form in formats]


def wide(name: str, fixed: int, opcodes: int, fillings: Sequence[int]) -> Format:
    """One of RDNA 4's formats of three dwords."""
    return Format(name, fixed | LITERAL << 96, 14, opcodes, fillings)


CDNA2_FORMATS = changed(
    CDNA3_FORMATS, *flat_formats(segment_shift=14, returns=1 << 16, scratch_vector_address=0, off=0)
)
RDNA2_FORMATS = changed(
    [form for form in RDNA3_FORMATS if not form.name.startswith("dual")],
    Format("mubuf", 0b111000 << 26, 18, 256, [0, BUFFER | 1 << 12]),
    Format("mtbuf", 0b111010 << 26, 16, 16, [BUFFER | DEFAULT_DATA_FORMAT | 1 << 12], high_opcode_bit=53),
    *flat_formats(segment_shift=14, returns=1 << 16, scratch_vector_address=0, off=125),
)
WIDE_BUFFER = S2 | S1 << 32 | S3 << 41 | 1 << 55 | 1 << 62 | S0 << 64
WIDE_FLAT = subsets(S0 << 64, S1 << 55, D0 << 32 | 1 << 52)
RDNA4_FORMATS = changed(
    RDNA3_FORMATS,
    Format("smem", 0b111101 << 26, 13, 64, SMEM),
    wide("mubuf", 0b110001 << 26, 128, [WIDE_BUFFER]),
    wide("mtbuf", 0b110001 << 26 | 1 << 21, 16, [WIDE_BUFFER]),
    wide("flat", 0xEC << 24, 128, mixes(WIDE_FLAT, [124])),
    wide("scratch", 0xED << 24, 128, mixes(WIDE_FLAT, [S2 | 1 << 49])),
    wide("global", 0xEE << 24, 128, [124, *mixes(WIDE_FLAT, [S2])]),
)

FAMILIES = [
    Family("cdna2", "gfx90a", "vcc", CDNA2_FORMATS),
    Family("cdna3", "gfx942", "vcc", CDNA3_FORMATS),
    Family("cdna4", "gfx950", "vcc", CDNA3_FORMATS),
    Family("cdna34", "gfx9-4-generic", "vcc", CDNA3_FORMATS),
    Family("rdna2", "gfx1030", "vcc_lo", RDNA2_FORMATS),
    Family("rdna3", "gfx1100", "vcc_lo", RDNA3_FORMATS),
    Family("rdna35", "gfx1150", "vcc_lo", RDNA3_FORMATS),
    Family("rdna4", "gfx1200", "vcc_lo", RDNA4_FORMATS),
]
