# The hooks run the tools in .venv, which `make lint` creates, so they match CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --force-exclude --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, markdown]
      - id: lint-imports
        name: lint-imports
        entry: .venv/bin/lint-imports --no-cache
        language: system
        files: ^(sklearn_mi/|pyproject\.toml$)
        pass_filenames: false
