"""The pipeline: prepare, sweep, select, promote and, if asked, compress."""

from pathlib import Path
from typing import NamedTuple

from kfp import compiler, dsl, kubernetes

from ..components.compress import compress
from ..components.prepare import prepare
from ..components.promote import promote
from ..components.select import select
from ..components.step import S3_VARIABLES
from ..components.sweep import sweep

# The names that infra/kustomize gives. Only these references enter a compiled pipeline.
_CONFIG_MAP = _SECRET = "spansweep"
_RAY_SECRET = "spansweep-ray"
_ADDRESSES = ("RAY_API_SERVER_ADDRESS", "AWS_ENDPOINT_URL", "AWS_DEFAULT_REGION", "SPANSWEEP_MLFLOW_UI")
_CREDENTIALS = (
    "MLFLOW_TRACKING_USERNAME",
    "MLFLOW_TRACKING_PASSWORD",
    "MLFLOW_TRACKING_TOKEN",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "HF_TOKEN",
)
# Argo counts this from a step's first attempt, and kills a retry that is still running when it is up.
# kfp's default is an hour, and it has no value for "no limit".
_RETRY_DEADLINE = "365d"


class Results(NamedTuple):
    prepare: dsl.Dataset
    sweep: dsl.Artifact
    select: dsl.Model
    promote: dsl.Model
    compress: dsl.Model


def _in_pod(task: dsl.PipelineTask, image: str, *, cores: str, memory: str, retries: int) -> None:
    task.set_container_image(image)
    task.set_cpu_request(cores).set_memory_request(memory).set_memory_limit(memory)
    # PyTorch would start a thread for every core of the node.
    task.set_env_variable("OMP_NUM_THREADS", cores)
    task.set_retry(retries, backoff_duration="5s", backoff_max_duration=_RETRY_DEADLINE)
    # Kubeflow's cache is keyed on the path of the data, so it would miss new data behind an old path.
    task.set_caching_options(False)
    # The network policies admit pods by this label.
    kubernetes.add_pod_label(task, "spansweep/client", "true")
    # Required, since a step without it would write to a store that is gone with its pod.
    kubernetes.use_config_map_as_env(task, _CONFIG_MAP, {"MLFLOW_TRACKING_URI": "MLFLOW_TRACKING_URI"})
    kubernetes.use_config_map_as_env(task, _CONFIG_MAP, _variables(_ADDRESSES), optional=True)
    kubernetes.use_secret_as_env(task, _SECRET, _variables(_CREDENTIALS), optional=True)


def _variables(keys: tuple[str, ...]) -> dict[str, str]:
    return {key: S3_VARIABLES.get(key, key) for key in keys}


@dsl.pipeline(name="spansweep")
def search(image: str, settings: str) -> Results:
    """Search hyperparameters for an extraction model, and promote the winner.

    Args:
        image: The spansweep image, the same that the Ray cluster runs.
        settings: Overrides as on the command line: cluster=ray data.train=s3://BUCKET/KEY registry.name=NAME
    """
    prepared = prepare(settings=settings)
    swept = sweep(
        settings=settings, run_id=dsl.PIPELINE_JOB_ID_PLACEHOLDER, dataset=prepared.outputs["dataset"]
    )
    selected = select(settings=settings, trials=swept.outputs["trials"])
    promoted = promote(settings=settings, winner=selected.outputs["winner"])
    compressed = compress(settings=settings, decision=promoted.outputs["decision"])

    # Trials train on Ray's nodes. These pods read data, wait, and score on CPUs.
    _in_pod(prepared, image, cores="1", memory="4Gi", retries=2)
    _in_pod(swept, image, cores="1", memory="4Gi", retries=5)
    _in_pod(selected, image, cores="2", memory="6Gi", retries=2)
    _in_pod(promoted, image, cores="2", memory="8Gi", retries=2)
    _in_pod(compressed, image, cores="2", memory="8Gi", retries=2)
    kubernetes.use_secret_as_env(swept, _RAY_SECRET, {"auth_token": "RAY_AUTH_TOKEN"}, optional=True)
    return Results(
        prepared.outputs["dataset"],
        swept.outputs["trials"],
        selected.outputs["winner"],
        promoted.outputs["decision"],
        compressed.outputs["compact"],
    )


def compile_pipeline(path: Path) -> None:
    compiler.Compiler().compile(search, str(path))
