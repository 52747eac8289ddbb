"""Random numbers for compiled heuristics, by Park and Miller's generator."""

from rampsvm.numerics.jit import Record, compiled

_MODULUS = 2**31 - 1
_MULTIPLIER = 48_271
_SCATTER = 2_654_435_761  # so that neighbouring seeds start far apart


class Generator(Record):
    last: int


def new_generator(seed: int) -> Generator:
    generator = Generator.zeros()
    generator.last = 1 + (int(seed) + 1) * _SCATTER % (_MODULUS - 1)
    return generator


@compiled
def uniform(generator: Generator) -> float:
    """Strictly between 0 and 1."""
    generator.last = generator.last * _MULTIPLIER % _MODULUS
    return generator.last * (1 / _MODULUS)


@compiled
def below(generator: Generator, end: int) -> int:
    return int(uniform(generator) * end)


@compiled
def bell(generator: Generator) -> float:
    """Roughly standard normal: the centred sum of three parts of one draw."""
    uniform(generator)
    bits = generator.last
    return ((bits & 1023) + (bits >> 10 & 1023) + (bits >> 20 & 1023)) / 512 - 3
