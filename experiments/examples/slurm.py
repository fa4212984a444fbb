"""Run a sweep on Slurm. `adapt` replaces the workers whose time runs out. No test covers this."""

import subprocess

from dask_jobqueue import SLURMCluster

limits = {"walltime": "02:00:00", "worker_extra_args": ["--lifetime", "115m"]}
with SLURMCluster(cores=1, processes=1, memory="4GB", **limits) as cluster:
    cluster.adapt(maximum_jobs=20)
    sweep = ["pegs", "sweep", "sweep.toml", "--out", "runs/sweep"]
    subprocess.run([*sweep, "--scheduler", cluster.scheduler_address])
