import json

import pytest

MAKEFILE = """
NVCCFLAGS := -O3  # -G to debug
DEBUG_FLAGS = -G
ifeq ($(dbg),1)
    NVCCFLAGS += -G
endif
all:
\tnvcc $(NVCCFLAGS) k.cu
debug: NVCCFLAGS += -G
debug:
\tnvcc -G k.cu
"""
CMAKE = """
if(CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(CMAKE_CUDA_FLAGS "-G")
endif()
target_compile_options(k PRIVATE $<$<CONFIG:Debug>:-G>)
"""


def sweep(build, more=""):
    usual = "profiler: trace\nsources: [program.sh]\nrun: ./program.sh a 1000\nrepeats: 1\n"
    return f"{usual}build: {json.dumps(build)}\n{more}"


def found(project, build, more=""):
    project.write("sweep.yaml", sweep(build, more))
    return [text.partition(", which")[0] for text in project.plan().settings.warnings]


@pytest.mark.parametrize(
    ("build", "flag"),
    [
        ("nvcc -g -G k.cu", "-G"),
        ("mkdir -p x && $NVCC --device-debug k.cu", "--device-debug"),
        ("nvcc -Xptxas -O0 k.cu", "-Xptxas -O0"),
        ('make NVCCFLAGS="-g -G"', "-G"),
        ("cmake -G Ninja -DCMAKE_CUDA_FLAGS=-G .", "-G"),
        ("hipcc -O3 -O0 k.cpp", "-O0"),
        ("hipcc -O0 -O3 k.cpp", None),
        ("nvcc -g -O0 -lineinfo -DGPU k.cu", None),
        ("nvcc -G -dopt on k.cu", None),
        ("nvcc k.cu | grep -G error", None),
        ("nvcc k.cu  # not -G", None),
        ("cmake -G Ninja -DCMAKE_CUDA_COMPILER=nvcc .", None),
        ('cmake -G "$GENERATOR" -DCMAKE_CUDA_FLAGS=-O3 .', None),
        ("if false; then nvcc -G k.cu; fi", None),
    ],
)
def test_a_flag_in_the_build_command(project, build, flag):
    assert found(project, build) == ([f"`build` has {flag}"] if flag else [])


@pytest.mark.parametrize(
    ("build", "name", "harmless", "line", "number"),
    [
        ("make", "Makefile", MAKEFILE, "NVCCFLAGS += -g \\\n  -G", 11),
        ("make -C src -f gpu.mk", "src/gpu.mk", MAKEFILE, "k:\n\tnvcc -G k.cu", 12),
        ("cmake -S src -B b", "src/CMakeLists.txt", CMAKE, 'set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} -G")', 5),
        ("cd b && cmake .. && make", "CMakeLists.txt", CMAKE, "add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-G>)", 5),
        ("bash build.sh", "build.sh", "#!/bin/sh\nif [ $1 ]; then\nnvcc -G k.cu\nfi\n", "nvcc -G k.cu", 5),
    ],
)
def test_a_flag_in_a_file_counts_only_where_it_is_sure_to_apply(project, build, name, harmless, line, number):
    project.write(name, harmless)
    assert found(project, build) == []
    project.write(name, harmless + line)
    assert found(project, build) == [f"{name.rpartition('/')[2]}:{number} has -G"]


def test_the_command_line_overrides_a_makefiles_variable(project):
    project.write("Makefile", "NVCCFLAGS = -G\n")
    assert found(project, "make NVCCFLAGS=-O3") == []


def test_a_variable_is_named_without_its_value(project, monkeypatch):
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-DTOKEN=planted -G")
    assert found(project, "nvcc k.cu") == ["$NVCC_APPEND_FLAGS has -G"]
    assert "planted" not in str(project.plan().settings.warnings)
    assert found(project, "nvcc k.cu", "env: {NVCC_APPEND_FLAGS: -O3}") == []
    assert found(project, "make", "env: {NVCC_APPEND_FLAGS: -O3, CUDAFLAGS: -G}") == ["$CUDAFLAGS has -G"]


def test_a_run_warns_of_the_variants_that_have_the_flag_before_it_builds(project):
    project.write("sweep.yaml", sweep("echo nvcc {flag} >{build_dir}/k", "matrix: {flag: [-O3, -G]}"))
    (warning,) = project.prepare().attempt.news()
    assert warning.startswith("Warning: `build` has -G, which makes a debug build of 'flag=-G'.")
