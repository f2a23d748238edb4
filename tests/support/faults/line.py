"""One direction of a serial link."""


class Line:
    """Harms `share` of the writes. Like a wire, it never changes the order of bytes."""

    def __init__(self, chance, tally):
        self.chance = chance
        self.tally = tally
        self.share = 0.0
        self.cut = False
        self._held = b""
        self._held_until_s = 0.0

    def carry(self, data, now_s):
        if self.cut:
            return b""
        if data and self.share and self.chance.random() < self.share:
            data = self._harm(data, now_s)
        if now_s < self._held_until_s:
            self._held += data
            return b""
        data, self._held = self._held + data, b""
        return data

    def _harm(self, data, now_s):
        chance = self.chance
        # The ends of a frame are where framing goes wrong.
        start = chance.choice([0, len(data) - 1, max(len(data) - 2, 0), *[None] * 5])
        start = chance.randrange(len(data)) if start is None else start
        end = start + chance.choice([1, 1, 1, 2, 5, 40, len(data)])
        harm = chance.choice(["dropped", "flipped", "repeated", "delayed"])
        self.tally[f"bytes {harm}"] += 1
        if harm == "dropped":
            return data[:start] + data[end:]
        if harm == "repeated":
            return data[:end] + data[start:]
        if harm == "flipped":
            return (
                data[:start] + bytes([data[start] ^ 1 << chance.randrange(8)]) + data[start + 1 :]
            )
        self._held_until_s = max(self._held_until_s, now_s + chance.choice([0.01, 0.03, 0.08]))
        return data
