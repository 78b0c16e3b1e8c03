"""Rounding sizes up, so that data of about the same size shares one compiled program."""


def bucket(size: int) -> int:
    """The next size on a geometric ladder: doubling while padding is cheap, then finer.

    >>> [bucket(n) for n in (1, 807, 8070, 70_000, 10_000_000)]
    [16, 1024, 8192, 81920, 10485760]
    """
    if size <= 16:
        return 16
    power = 1 << (size - 1).bit_length()
    step = power if power <= 1 << 14 else power // 8
    return -(-size // step) * step
