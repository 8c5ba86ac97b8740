//! Where the instances of services run.

use tracewhy_model::{Attribute, Value};

use crate::Name;

/// The attributes that name a container and a host, best first. Some exports write their dots as
/// underscores.
const CONTAINER_KEYS: [&str; 3] = ["k8s.container.name", "k8s_container_name", "container.name"];
const HOST_KEYS: [&str; 3] = ["k8s.node.name", "k8s_node_name", "host.name"];

/// What some record says of where a service runs. What it does not say is empty.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Placement {
    /// The service.
    pub service: Name,
    /// The pod or instance.
    pub instance: Name,
    /// The container.
    pub container: Name,
    /// The host.
    pub host: Name,
}

/// The container and the host among a record's attributes.
pub(crate) fn container_and_host<'a>(attributes: &[Attribute<'a>]) -> [&'a str; 2] {
    let text = |key: &&str| {
        attributes.iter().find_map(|it| match it.value {
            Value::Text(text) if it.key == *key && !text.is_empty() => Some(text),
            _ => None,
        })
    };
    [CONTAINER_KEYS, HOST_KEYS].map(|keys| keys.iter().find_map(text).unwrap_or_default())
}
