name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.13"]
        include:
          - { os: ubuntu-latest, platform: linux-x64 }
          - { os: windows-latest, platform: windows-x64 }
          - { os: macos-latest, platform: macos-arm64 }
          - { python: "3.11", bpy: "bpy==4.5.*" }
          - { python: "3.13", bpy: "bpy" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Install the libraries that bpy needs
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libsm6 libxfixes3 \
            libxi6 libxkbcommon0 libxrender1 libxxf86vm1
      - run: python -m pip install -e ".[test]" "${{ matrix.bpy }}"
      - name: Check style and types
        if: runner.os == 'Linux' && matrix.python == '3.11'
        run: |
          python -m pip install --no-cache-dir -e ".[train]" "${{ matrix.bpy }}"
          ruff check .
          ruff format --check .
          mypy
      - name: Test
        if: runner.os == 'Linux'
        run: python -m pytest
      - name: Test, without OpenGL
        if: runner.os != 'Linux'
        run: python -m pytest -m "not renders"
      - run: python build_addon.py --platform ${{ matrix.platform }} --python ${{ matrix.python }}
      - uses: actions/upload-artifact@v4
        with:
          name: inktween-${{ matrix.platform }}-python${{ matrix.python }}
          path: dist/*.zip
