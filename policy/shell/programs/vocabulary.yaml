# A program that is named by a path counts as the table's own only in these folders.
system_folders: /bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/go/bin /opt/homebrew/bin

# Removing a folder inside these throws no work away.
temp_folders: /tmp /private/tmp /var/tmp

# Environment variables that may be handed to any program: with any value, or with the one given.
environment: >
  CI DEBUG VERBOSE NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE TERM COLUMNS LINES LANG LC_* TZ
  PAGER=cat GIT_PAGER=cat GH_PAGER=cat PAGER= GIT_PAGER= GH_PAGER= EDITOR=true GIT_EDITOR=true GIT_EDITOR=:
  GIT_TERMINAL_PROMPT GIT_AUTHOR_DATE GIT_COMMITTER_DATE
  GOOS GOARCH GOARM GOAMD64 GOMAXPROCS GOGC GOMEMLIMIT GODEBUG GOEXPERIMENT GOTRACEBACK GO111MODULE CGO_ENABLED GOWORK=off
  NODE_ENV=test NODE_ENV=development NODE_NO_WARNINGS
  PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONFAULTHANDLER PYTHONPATH=. PYTHONPATH=src
  RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS CARGO_TERM_COLOR CARGO_INCREMENTAL

# Further environment variables that hold no secret, and so may be read.
readable: >
  USER LOGNAME SHELL PATH OLDPWD TMPDIR HOSTNAME OSTYPE BASH_VERSION ZSH_VERSION EDITOR
  GOPATH GOROOT GOBIN NODE_ENV VIRTUAL_ENV PYTHONPATH JAVA_HOME CARGO_HOME

# A variable in lower case belongs to the script, unless it is reserved. One in upper case does only if it is scratch.
reserved: path cdpath fpath module_path *_proxy npm_* yarn_* pnpm_* histchars auto_resume
scratch: >
  FILE FILES DIR SRC DEST OUT OUTPUT RESULT COUNT TOTAL NAME LINE PATTERN MSG START END STATUS RC EXIT_CODE
  BASE HEAD SHA COMMIT BRANCH PR PR_NUMBER REPO OWNER *_SHA *_STATUS *_BRANCH

# A task of make, npm and the like counts as `run` if each word of its name is one of these.
tasks: >
  all api app assemble bench benchmark benchmarks boot build check checks checkstyle ci classes clean clippy compile cov cover
  coverage debug dev doc docs e2e eslint fast fix fmt format full gen generate go integration jar java javadoc jest js
  lib lint linter mypy package prettier preview py python quick race ruff run rust short smoke spec spotless apply start style tasks
  test tests tidy ts tsc type typecheck types unit validate verify vet vitest watch

# A command that writes one of these, and then runs a task, has chosen what the task does.
task_files: >
  Makefile makefile GNUmakefile justfile Taskfile.yml Taskfile.yaml mise.toml .mise.toml package.json .npmrc
  pyproject.toml setup.py conftest.py tox.ini noxfile.py Cargo.toml build.rs .cargo/config.toml pom.xml
  build.gradle build.gradle.kts

# A script of the project does not count as `run` if one of these is in its name, or is an argument.
alarming: >
  deploy release publish push ship upload install drop reset flush delete destroy purge migrate seed prod production
  sudo git gh npm rm curl ssh :::
