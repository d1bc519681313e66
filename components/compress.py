"""The compress step."""

from kfp import dsl


@dsl.component(base_image="spansweep", install_kfp_package=False)
def compress(
    settings: str,
    decision: dsl.Input[dsl.Model],
    compact: dsl.Output[dsl.Model],
    summary: dsl.Output[dsl.Markdown],
) -> None:
    """Make a compact copy of the new champion, if the settings ask for one."""
    import spansweep
    from spansweep.components import links
    from spansweep.components.step import save, step

    with step(settings) as (config, location):
        # The settings are one text, which a condition of the pipeline cannot look into.
        if not (config.compress.is_wanted and decision.metadata["verdict"] == "Promoted"):
            save(compact, {}, verdict="Skipped")
            why = "there is no new champion" if config.compress.is_wanted else "compress.enabled is false"
            links.show(summary, f"Skipped, since {why}.")
            return
        name = location.model_name(config.registry.name, config.task.name)
        result = spansweep.compress(name, config=config)
        if result.version is None:
            save(compact, result.to_json(), verdict="Declined")
            links.show(summary, f"Declined. {result.reason}")
        else:
            url = links.version_url(location, result.name, result.version)
            save(compact, result.to_json(), verdict="Accepted", model_uri=str(result.uri), mlflow=url)
            links.show(summary, f"Accepted: {result.uri}. {result.reason}", url)
