"""The prepare step."""

from kfp import dsl


@dsl.component(base_image="spansweep", install_kfp_package=False)
def prepare(
    settings: str,
    dataset: dsl.Output[dsl.Dataset],
    metrics: dsl.Output[dsl.Metrics],
    summary: dsl.Output[dsl.Markdown],
) -> None:
    """Read, split and audit the labelled files, and store them under a digest of their content."""
    import spansweep
    from spansweep.components import links
    from spansweep.components.step import save, step

    with step(settings) as (config, location):
        # Refused now, and not by the last step hours later.
        location.model_name(config.registry.name, config.task.name)
        if config.compress.is_wanted:
            from spansweep.stages.compress import check_request

            check_request(config)
        prepared = spansweep.prepare(config=config)
        url = links.datasets_url(location)
        save(dataset, prepared.to_json(), dataset_id=prepared.dataset_id, mlflow=url)
        for split, counts in prepared.splits.items():
            for name, count in counts.items():
                metrics.log_metric(f"{split}_{name}", count)
        links.show(summary, f"Dataset {prepared.dataset_id}, with {len(prepared.findings)} findings.", url)
