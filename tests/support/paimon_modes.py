"""The ways to keep a Paimon table `t (id, p, v)` with a key, and what its rows must be."""

import datetime

SMALL_BUCKETS = {"bucket": "-1", "dynamic-bucket.target-row-num": "150"}
BUCKETS = {"fixed": {"bucket": "2"}, "dynamic": SMALL_BUCKETS, "postponed": {"bucket": "-2"}, "cross": SMALL_BUCKETS}
ENGINES = {
    "deduplicate": {},
    "partial-update": {"merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true"},
    "aggregation": {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"},
    "first-row": {"merge-engine": "first-row"},
}
VECTORS = {"deletion-vectors.enabled": "true"}
PRODUCERS = {name: {"changelog-producer": name} for name in ["input", "lookup", "full-compaction"]}
READING = {"plain": {}, "vectors": VECTORS} | PRODUCERS
READING |= {f"vectors-{name}": VECTORS | PRODUCERS[name] for name in ["input", "lookup"]}


def properties(options):
    return ", ".join(f"'{key}' = '{value}'" for key, value in options.items())


class Model:
    def __init__(self, buckets, engine):
        self.crosses, self.engine, self.by_id = buckets == "cross", engine, {}

    @staticmethod
    def is_allowed(_buckets, engine, reading):
        return engine != "first-row" or reading in ("plain", "lookup")

    @staticmethod
    def now():
        return datetime.datetime.now(datetime.UTC).isoformat(" ")

    def random_rows(self, rng, count):
        """No key twice, since Spark gives a statement's rows no order."""
        ids = rng.sample(range(700), count)
        return [(i, rng.randrange(3) if self.crosses else i % 3, rng.choice([None, 1, 20, 300])) for i in ids]

    def rows(self):
        return [(i, *rest) for i, rest in sorted(self.by_id.items())]

    def upsert(self, rows):
        for i, p, v in rows:
            if i not in self.by_id or self.engine == "deduplicate":
                self.by_id[i] = (p, v)
            elif v is not None and self.engine != "first-row":
                old_p, old_v = self.by_id[i]
                self.by_id[i] = (old_p, v + (old_v or 0) if self.engine == "aggregation" else v)

    def statement(self, action, rows, compaction):
        """For either engine. It is applied to the model too. What the merge engine lacks becomes an insert."""
        chosen = [i for i, _, _ in rows]
        where = f"WHERE id IN ({', '.join(map(str, chosen))})"
        if action == "compact":
            return compaction
        if action == "delete" and self.engine in ("deduplicate", "partial-update"):
            self.by_id = {i: rest for i, rest in self.by_id.items() if i not in chosen}
            return f"DELETE FROM t {where}"
        if action == "update" and self.engine == "deduplicate":
            self.by_id |= {i: (self.by_id[i][0], 7) for i in chosen if i in self.by_id}
            return f"UPDATE t SET v = 7 {where}"
        self.upsert(rows)
        return "INSERT INTO t VALUES " + ", ".join(str(row).replace("None", "NULL") for row in rows)
