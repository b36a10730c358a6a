python|python3:
  effect: unknown
  why: it runs whatever it reads
  with_args: run
  flags: -u -B -O -W=(error|ignore|default)
  args: program
  with:
    -V: {effect: read, args: ""}
    -c: {effect: unknown, why: it runs code that is written in the command, args: anything}
# A module in the working folder would take its place, so it counts as the project's code.
python|python3 -m json.tool|py_compile|compileall: {effect: run, flags: -q --sort-keys --indent=, args: read}
python|python3 -m venv: {effect: write, args: touch}
python|python3 -m unittest: {effect: run, flags: -v -q -f -b -k= -p= -s=source, args: source...}
python|python3 -m build: {effect: run, flags: --wheel --sdist --no-isolation}

pytest|py.test: &pytest
  effect: run
  packaged: true
  flags: >
    -v -q -x -s -l -k=message -m=message -n= -r= -W=(error|ignore|default) --verbose --quiet --exitfirst --lf --ff --co
    --last-failed --collect-only --no-header --no-cov --cov --cov-report=(term|term-missing|html|xml) --tb= --maxfail=
    --durations= --timeout= --ignore= --deselect= --disable-warnings --capture= --color=
  args: source...
python|python3 -m pytest: *pytest
mypy|pyright|flake8|pylint|bandit: &checker
  effect: run
  packaged: true
  flags: -r -q --strict --ignore-missing-imports --check-untyped-defs --show-error-codes --max-line-length= --select= --ignore= --disable=
  args: source...
python|python3 -m mypy|pyright|flake8|pylint: *checker
black|isort: &formatter {effect: run, packaged: true, flags: -q -l= --check --check-only --diff --quiet --line-length= --profile=, args: touch...}
python|python3 -m black|isort: *formatter
ruff: {packaged: true}
ruff check|format: &ruff
  effect: run
  flags: -q --check --diff --fix --unsafe-fixes --statistics --quiet --select= --ignore= --output-format=
  args: touch...
python|python3 -m ruff check|format: *ruff
manage.py test|check|makemigrations|showmigrations|runserver: {effect: run, flags: -v= --keepdb --noinput --check --dry-run, args: argument...}
setup.py build|test|sdist|bdist_wheel: {effect: run}
tox: {effect: run, flags: '-q -p -e=((py\d*|lint|type|docs|,)+)'}
coverage run: {effect: read, flags: -m --branch --source=, args: package}
coverage report|html|xml: {effect: run, flags: -m --show-missing}

pip|pip3 list|show|freeze|check: &listing {effect: read, flags: -f --outdated --format=, args: text...}
python|python3 -m pip list|show|freeze|check: *listing
uv pip list|show|freeze|check: *listing
pip|pip3|pipx install|download: &installing {effect: remote, why: it can download code and install it}
python|python3 -m pip install|download: *installing
uv pip|tool install: *installing
uv|poetry|pipenv|pdm add|update: *installing
uv|poetry|pipenv|pdm run: {effect: run, flags: -q --frozen --locked --no-sync --all-extras --extra= --group=, args: command}
uv|poetry|pipenv|pdm sync|lock|install|build|check|venv:
  {effect: run, flags: -q --frozen --locked --check --dev --all-extras --no-root --extra= --group=, otherwise: remote}
uv|poetry tree|show: {effect: read, args: text...}
uvx: {effect: read, args: package}
uv|poetry|pdm|hatch|flit publish: {effect: remote}
twine upload: {effect: remote}
