# A tag such as v0.2.0 drafts a release with the wheels, the source archive and plain binaries.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        include:
          - {name: linux, target: x86_64-unknown-linux-gnu, flags: --zig --compatibility manylinux2014 --sdist}
          - {name: windows, target: x86_64-pc-windows-gnu, suffix: .exe}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - if: matrix.name == 'windows'
        run: sudo apt-get update && sudo apt-get install -y gcc-mingw-w64-x86-64-win32
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: pip install --constraint .ci/requirements.txt maturin ziglang
      - run: maturin build --release --target "$TARGET" --out dist ${{ matrix.flags }}
      - run: unzip -p dist/*.whl '*/scripts/adioss*' > "dist/adioss-x86_64-${{ matrix.name }}${{ matrix.suffix }}"
      - uses: actions/upload-artifact@v6
        with: {name: "${{ matrix.name }}", path: dist}
  try:
    needs: build
    runs-on: ${{ matrix.runner }}
    strategy:
      matrix:
        include:
          - {name: linux, runner: ubuntu-latest}
          - {name: windows, runner: windows-latest}
    steps:
      - uses: actions/setup-python@v6
        with: {python-version: "3.10"}
      - uses: actions/download-artifact@v6
        with: {name: "${{ matrix.name }}", path: dist}
      - run: pip install --no-index --only-binary=adioss --find-links dist adioss
      - run: adioss demo
      - run: python -c "import adioss; assert adioss.demo().culprits == ['battery', 'motor']"
  draft:
    if: github.ref_type == 'tag'
    needs: try
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with: {path: dist, merge-multiple: true}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
