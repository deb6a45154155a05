import pytest

from tools.layers import violations

REFUSED = [
    ("src/table/upward.cc", '#include "catalog/catalog.h"', "not in or below its layer"),
    ("include/lochan/leaky.h", '#include "base/text.h"', "not in or below its layer"),
    ("src/sql/heavy.cc", "#include <duckdb.hpp>", "only src/sql/duckdb/ may"),
    ("src/utils/misc.cc", "", "not a layer"),
    ("src/sql/insert.cc", '#include "table/paimon/paimon_table.h"', "of one kind"),
    ("src/table/iceberg/commit.cc", '#include "table/paimon/write/commit.h"', "of one kind"),
    ("src/table/scan/scanner.cc", '#include "table/iceberg/kind.h"', "of one kind"),
    ("src/server/paimon/routes.cc", '#include "table/paimon/kind.h"', "of one kind"),
    ("src/sql/cast.cc", "dynamic_cast<const paimon::PaimonTable*>(&table)", "for its kind"),
    ("src/session/cast.cc", "std::static_pointer_cast<const WritableTable>(table)", "for its kind"),
    ("src/python/name.cc", 'if (table.kind().traits().name == "paimon")', "for its kind"),
    ("src/catalog/hive/same.cc", "if (&table.kind() != &KindOfPlainFiles())", "for its kind"),
    ("src/sql/type.cc", 'schema.options.Is(option::kType, "format-table")', "for its kind"),
    ("src/table/scheme.cc", 'if (path.starts_with("s3://"))', "for its scheme"),
]
ALLOWED = [
    ("src/table/fine.cc", '#include "base/text.h"\n#include "lochan/error.h"\n#include <vector>'),
    ("src/table/kinds.cc", '#include "table/paimon/kind.h"'),
    ("src/table/paimon/kind.cc", '#include "table/paimon/kind.h"\nstatic_cast<const PaimonTable&>(table)'),
    ("src/catalog/hive/table_entry.cc", '#include "table/paimon/kind.h"\n&table.kind() == &PaimonKind()'),
    ("src/server/paimon/snapshot_routes.cc", '#include "table/paimon/metadata/history.h"'),
    ("src/sql/ability.cc", "if (table.kind().traits().is_writable)"),
    ("src/storage/stores.cc", 'path.starts_with("s3://")'),
]


def check(root, path, text):
    for name, content in {"src/table/paimon/kind.h": "", "src/table/iceberg/kind.h": "", path: text}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    return violations(root)


@pytest.mark.parametrize(("path", "text", "why"), REFUSED, ids=[case[0] for case in REFUSED])
def test_the_layer_check_finds_each_kind_of_violation(tmp_path, path, text, why):
    [found] = check(tmp_path, path, text)
    assert found.startswith(f"{path}: ")
    assert why in found


@pytest.mark.parametrize(("path", "text"), ALLOWED, ids=[case[0] for case in ALLOWED])
def test_the_layer_check_accepts_what_the_design_allows(tmp_path, path, text):
    assert check(tmp_path, path, text) == []
