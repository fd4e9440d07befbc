//! Sizes that are given in bandwidth-delay products, such as `limit: 2 BDP`.

use crate::input::Fault;
use crate::input::document::Document;
use crate::language::Experiment;
use paceline_core::units::Bytes;
use std::sync::Arc;

/// What a product counts as until the network is known, and the packet whose round trip is taken.
const PLACEHOLDER: Bytes = Bytes(1_000_000);
const PACKET: Bytes = Bytes(1_500);

/// How many products a value stands for, if it is given in those.
pub(crate) fn products(text: &str) -> Option<f64> {
    let (number, unit) = text.split_at_checked(text.len().checked_sub(3)?)?;
    let number = unit
        .eq_ignore_ascii_case("bdp")
        .then(|| number.trim().parse().ok())?;
    number.filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

fn in_bytes(document: &Document, product: Bytes) -> Arc<Document> {
    let bytes = |text: &str| Some(format!("{:.0}B", products(text)? * product.0 as f64));
    Arc::new(document.with_values_replaced(bytes))
}

/// Builds a scenario. One with such sizes is built twice, as they depend on its routes.
pub(super) fn build(
    document: &Arc<Document>,
    build: impl Fn(&Arc<Document>) -> Result<Experiment, Fault>,
) -> Result<Experiment, Fault> {
    let Some(place) = document.find_value(|text| products(text).is_some()) else {
        return build(document);
    };
    let installed = build(&in_bytes(document, PLACEHOLDER))?.installed;
    let rate = installed.bottleneck_of_longest_path();
    let rate = rate.ok_or_else(|| {
        Fault::at(
            place,
            "a size in BDP needs two hosts with links between them",
        )
    })?;
    let rtt = installed.longest_rtt(PACKET);
    drop(installed);
    let product = rate.bytes_in(rtt);
    let mut experiment = build(&in_bytes(document, product))?;
    experiment.provenance.assumptions.push(format!(
        "1 BDP is {}B: the longest round trip between hosts, {rtt:.4}, at the {rate} of its slowest link",
        product.0
    ));
    Ok(experiment)
}
