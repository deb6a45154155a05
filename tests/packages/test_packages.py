"""Makes the packages, and uses them as somebody without the checkout would."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tools.program import ROOT, clean_environment
from tools.servers import BUCKET

TOOLCHAIN = (ROOT / ".env/build").resolve()
PACKAGING_PYTHON = ROOT / ".env/package/bin/python"
USER_PATH = os.pathsep.join(folder for folder in os.get_exec_path() if "/.env/" not in folder)
WRITE_AND_QUERY = """
CREATE TABLE t USING orc PARTITIONED BY (d) AS SELECT TIMESTAMP '2026-05-01 10:00:00' AS at_time, 'a' AS d;
SELECT hour(at_time) AS hour FROM t
"""

BESIDE_OTHERS = """
import ssl, sys
for name in sys.argv[1:]:
    __import__(name)
import duckdb, lochan, pandas, polars, pyarrow as pa, pyarrow.dataset

lake = lochan.connect("lake")
lake.sql("CREATE TABLE t (v BIGINT, d STRING) USING parquet PARTITIONED BY (d)")
table, rows = lake.table("t"), {"v": [1, 2], "d": ["a", "b"]}
for frame in pa.table(rows), pandas.DataFrame(rows), polars.DataFrame(rows), duckdb.sql("SELECT 3::BIGINT v, 'c' d"):
    table.append(frame)
lochan.write_dataset(table.scan(), "copy", partition_by="d")
found = lake.sql("SELECT v FROM t").to_arrow()
print(
    duckdb.sql("SELECT sum(v) FROM found").fetchone()[0],
    polars.DataFrame(table.scan())["v"].sum(),
    pyarrow.dataset.dataset("copy").to_table().to_pandas()["v"].sum(),
)
try:
    lake.sql("SELECT 'x'::INT").to_arrow()
except lochan.Error:
    print("refused")
"""


def environment(variables):
    kept = {k: v for k, v in clean_environment().items() if not k.startswith(("PYTHON", "CONDA", "LD_"))}
    return kept | {"PATH": USER_PATH} | variables


def run(*command, cwd=None, **variables):
    done = subprocess.run(command, cwd=cwd, env=environment(variables), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(python, venv, *packages):
    run(python, "-m", "venv", "--without-pip", venv)
    run(PACKAGING_PYTHON, "-m", "pip", "--python", venv / "bin/python", "install", "--no-compile", *packages)
    return venv / "bin"


def plain_python():
    """The machine's own, if it is new enough: conda's would bring its newer libraries along."""
    python = shutil.which("python3", path=USER_PATH)
    usable = python and run(python, "-c", "import sys; print(sys.version_info >= (3, 11))") == "True\n"
    return python if usable else PACKAGING_PYTHON


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("packages")
    yield home
    shutil.rmtree(home)


@pytest.fixture(scope="module")
def dist(home):
    subprocess.run([ROOT / "run", "package", home / "dist"], check=True)
    return home / "dist"


@pytest.fixture(scope="module")
def wheel(dist):
    (wheel,) = dist.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def venv(home, wheel):
    """Its pyarrow is the version that lochan is built with, so their libraries have the same names."""
    peers = ["pyarrow==25.0.0", "duckdb==1.4.3", "pandas==3.1.2", "polars==2.2.0"]
    return install(plain_python(), home / "venv", wheel, *peers)


@pytest.fixture(scope="module")
def archive(home, dist):
    (packed,) = dist.glob("*.tar.gz")
    run("tar", "-xzf", packed, cwd=home)
    return (home / packed.name.removesuffix(".tar.gz")).rename(home / "moved here")


def run_the_example(python, directory):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/guides/installing.md").read_text(), re.DOTALL)[1]
    printed = run(python, "-c", example, cwd=directory)
    assert printed == example.splitlines(keepends=True)[-1].removeprefix("# ")


def query(program, directory, *flags, **variables):
    command = [program, "sql", "--format=csv", "-c", WRITE_AND_QUERY, *flags]
    return run(*command, cwd=directory, **variables).split()


def test_the_example_runs(venv, tmp_path):
    run_the_example(venv / "python", tmp_path)


def test_the_example_runs_on_the_stable_abi_with_the_newest_pyarrow(home, wheel, tmp_path):
    run_the_example(install(sys.executable, home / "newest", wheel) / "python", tmp_path)


@pytest.mark.parametrize("order", ["lochan pyarrow duckdb pandas polars", "polars pandas duckdb pyarrow lochan"])
def test_it_works_beside_other_packages(venv, tmp_path, order):
    assert run(venv / "python", "-c", BESIDE_OTHERS, *order.split(), cwd=tmp_path) == "12 12 12\nrefused\n"


def test_it_ignores_libraries_that_are_loaded_for_the_whole_process(venv, tmp_path):
    script = "import os, sys; sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)" + BESIDE_OTHERS
    assert run(venv / "python", "-c", script, "pyarrow", "duckdb", cwd=tmp_path) == "12 12 12\nrefused\n"


def test_ctrl_c_stops_a_call(venv, tmp_path):
    script = """
import lochan, os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
lake = lochan.connect("lake")
lake.sql("CREATE TABLE t (v INT, d INT) USING parquet PARTITIONED BY (d)")
try:
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    lake.table("t").wait("d=1")
except KeyboardInterrupt:
    print("stopped")
"""
    assert run(venv / "python", "-c", script, cwd=tmp_path) == "stopped\n"


def test_the_wheel_has_types_and_licences(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {"lochan/py.typed", "lochan/_native.pyi", "lochan/_libs/licenses/libarrow/LICENSE.txt"} <= names
    assert {str(file.relative_to(ROOT / "python")) for file in (ROOT / "python").rglob("*.py")} <= names
    dbt_files = [file for file in (ROOT / "python/dbt").rglob("*") if file.suffix in (".sql", ".yml")]
    assert dbt_files and {str(file.relative_to(ROOT / "python")) for file in dbt_files} <= names
    assert wheel.name.endswith("-cp311-abi3-manylinux_2_34_x86_64.whl")


def test_no_file_names_the_checkout(venv, archive):
    (package,) = venv.parent.glob("lib/*/site-packages/lochan")
    paths = re.compile(b"|".join(re.escape(os.fsencode(path) + b"/") for path in (ROOT, TOOLCHAIN)))
    files = [file for folder in (package, archive) for file in folder.rglob("*") if file.is_file()]
    assert len(files) > 300 and [file for file in files if paths.search(file.read_bytes())] == []


@pytest.mark.parametrize("catalog", ["postgresql", "mysql"], indirect=True)
@pytest.mark.each_catalog
def test_the_database_clients_and_s3_work(venv, archive, minio, catalog, tmp_path):
    warehouse, keys = f"s3://{BUCKET}/{catalog.database}", minio.environment()
    flags = [f"--warehouse={warehouse}", f"--catalog={catalog}"]
    assert query(venv / "lochan", tmp_path, *flags, **keys) == ["hour", "10"]
    assert run(archive / "bin/lochan", "sql", "--format=csv", "-c", "SELECT d FROM t", *flags, **keys) == "d\na\n"
    script = f"import lochan; print(lochan.connect({warehouse!r}, catalog={str(catalog)!r}).sql('FROM t').to_arrow()['d'][0])"
    assert run(venv / "python", "-c", script, cwd=tmp_path, **keys) == "a\n"


def test_the_command_serves_a_catalog(venv, tmp_path):
    command = [venv / "lochan", "serve", "--listen=127.0.0.1:0", f"--warehouse={tmp_path}/lake"]
    with subprocess.Popen(
        command, env=environment({"XDG_STATE_HOME": str(tmp_path)}), stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stdout.readline().strip()
            token = (tmp_path / "lochan/serve.token").read_text().strip()
            assert query(venv / "lochan", tmp_path, f"--catalog={url}", LOCHAN_TOKEN=token) == ["hour", "10"]
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.mark.parametrize("compiler", [TOOLCHAIN / "bin/x86_64-conda-linux-gnu-g++", "g++"], ids=["conda", "system"])
@pytest.mark.one_case
def test_a_program_builds_against_the_archive(archive, compiler, tmp_path):
    if not shutil.which(compiler, path=USER_PATH):
        pytest.skip("this machine has no g++")
    cmake, source = TOOLCHAIN / "bin/cmake", shutil.copytree(ROOT / "examples/cpp", tmp_path / "source")
    tools = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={TOOLCHAIN}/bin/ninja", f"-DCMAKE_CXX_COMPILER={compiler}"]
    run(cmake, source, f"-DCMAKE_PREFIX_PATH={archive}", *tools, cwd=tmp_path)
    run(cmake, "--build", tmp_path)
    assert run(tmp_path / "orders", tmp_path / "lake") == "2026-05-01 30\n2026-05-02 35\n"
    again = subprocess.run(
        [tmp_path / "orders", tmp_path / "lake"], env=environment({}), capture_output=True, text=True
    )
    assert again.returncode == 1 and "exists already" in again.stderr
