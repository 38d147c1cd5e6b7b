"""For pip. colcon builds with CMakeLists.txt, because the package has messages."""

from setuptools import find_packages, setup

EXTRAS = {
    "bags": ["rosbags>=0.11"],
    "live": ["sounddevice>=0.4.6"],
    "sofa": ["h5py>=3.6"],
    "plot": ["matplotlib>=3.6"],
    "lab": ["scikit-learn>=1.2", "matplotlib>=3.6"],
}
# Pinned, because each new release finds new faults in old code.
CHECKERS = ["ruff==0.17.8", "mypy==2.5.0", "types-PyYAML==6.0.12.20261230", "types-tqdm==4.70.0.20261227"]

setup(
    name="soundloc_ros",
    version="0.1.0",
    description="Sound source localization, counting and tracking for robots",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["soundloc_ros*"]),
    package_data={"": ["*.npz", "presets/*.yaml"]},
    install_requires=["numpy>=1.26", "scipy>=1.11", "numba>=0.59", "soundfile>=0.12", "PyYAML>=5.4", "tqdm>=4.58"],
    extras_require={
        **EXTRAS,
        "all": sorted({requirement for extra in EXTRAS.values() for requirement in extra}),
        "test": ["pytest", "hypothesis", *CHECKERS],
    },
    entry_points={"console_scripts": ["soundloc = soundloc_ros.cli.main:main"]},
)
