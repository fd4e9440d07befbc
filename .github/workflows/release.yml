# Builds a wheel and a plain `sim` for each system, tries both, and attaches them to a draft release of the tag.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {system: ubuntu-22.04, name: linux-x86_64}
          - {system: ubuntu-22.04-arm, name: linux-aarch64}
          - {system: macos-15, name: macos-arm64}
          - {system: macos-15-intel, name: macos-x86_64}
          - {system: windows-2022, name: windows-x86_64, suffix: .exe}
    runs-on: ${{ matrix.system }}
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: {python-version: "3.10"}
      - run: rustup update stable
      - name: Build the command
        run: |
          cargo build --release --locked --bin sim
          mkdir dist
          tar -czf dist/sim-${{ matrix.name }}.tar.gz -C target/release sim${{ matrix.suffix }}
          cp target/release/sim${{ matrix.suffix }} plain-sim${{ matrix.suffix }}
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist --target-dir target-wheel
          manylinux: "2_28"
      - name: Require the same results of both
        run: |
          python -m pip install dist/*.whl
          example=scenarios/examples/fat_tree.yaml
          ./plain-sim run $example --out plain
          sim run $example --out command
          python -c "import paceline; print(paceline.run('$example', out='module').flows)"
          for folder in command module; do
            diff --exclude run.json --exclude report.html plain $folder
          done
      - uses: actions/upload-artifact@v7
        with: {name: "${{ matrix.name }}", path: dist}

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with: {path: dist, merge-multiple: true}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env: {GH_TOKEN: "${{ github.token }}"}
