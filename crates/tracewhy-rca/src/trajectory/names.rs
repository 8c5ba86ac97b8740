//! The services of a system, learnt from the truth and from the run, and the ways to write them.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::sql::{Condition, Test};
use crate::truth::key;

/// Products that a system runs on, and that write no spans under a name of their own.
const BACKING_STORES: [&str; 12] = [
    "mysql",
    "mariadb",
    "postgres",
    "postgresql",
    "mongodb",
    "redis",
    "memcached",
    "rabbitmq",
    "kafka",
    "zookeeper",
    "etcd",
    "elasticsearch",
];
const SUFFIXES: [&str; 2] = ["service", "svc"];
/// No name in Kubernetes or DNS is longer.
pub(super) const LONGEST: usize = 253;

/// A service's place in [`Names`].
pub(super) type Id = usize;

pub(super) fn is_service_column(column: &str) -> bool {
    let endings = [
        "service",
        "service_name",
        "servicename",
        "svc",
        "caller",
        "callee",
    ];
    endings.iter().any(|it| column.ends_with(it))
}

/// A service that writes no spans still shows as a workload of the cluster.
pub(super) fn is_workload_column(column: &str) -> bool {
    let endings = [
        "deployment_name",
        "statefulset_name",
        "container_name",
        "workload",
    ];
    endings.iter().any(|it| column.ends_with(it))
}

#[derive(Debug, Default)]
pub(super) struct Names {
    names: Vec<String>,
    /// By key.
    ids: HashMap<String, Id>,
    /// By key, without the first word that most names share, as in the path of a URL.
    short: HashMap<String, Id>,
    /// By key, without that word and without `service` at the end.
    stems: HashMap<String, Id>,
}

impl Names {
    /// Of two spellings of a name, the first is kept.
    pub(super) fn new<'a>(services: impl Iterator<Item = &'a str>) -> Self {
        let mut it = Self::default();
        let fitting = services.map(str::trim).filter(|name| name.len() <= LONGEST);
        fitting.for_each(|name| it.add(name));
        let mut first_words: BTreeMap<String, usize> = BTreeMap::new();
        for (word, _) in it
            .names
            .iter()
            .filter_map(|name| name.split_once(['-', '_']))
        {
            *first_words.entry(key(word)).or_default() += 1;
        }
        let is_shared = |(_, count): &(String, usize)| *count > 1 && 2 * count > it.names.len();
        let prefix = first_words
            .into_iter()
            .find(is_shared)
            .unwrap_or_default()
            .0;
        for (id, name) in it.names.iter().enumerate() {
            let rest = name.split_once(['-', '_']).filter(|it| key(it.0) == prefix);
            let short = key(rest.map_or(name, |it| it.1));
            let stem = SUFFIXES
                .iter()
                .find_map(|it| short.strip_suffix(it))
                .unwrap_or(&short);
            it.stems.entry(stem.to_owned()).or_insert(id);
            it.short.entry(short).or_insert(id);
        }
        for store in BACKING_STORES {
            let id = it.spelt(store).unwrap_or_else(|| {
                it.add(store);
                it.ids[store]
            });
            it.ids.entry(store.to_owned()).or_insert(id);
            it.ids.entry(format!("{prefix}{store}")).or_insert(id);
            it.stems.entry(store.to_owned()).or_insert(id);
        }
        it.ids.remove("");
        it.short.remove("");
        it.stems.remove("");
        it
    }

    fn add(&mut self, name: &str) {
        self.ids.entry(key(name)).or_insert_with(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        });
    }

    fn spelt(&self, key: &str) -> Option<Id> {
        self.ids.get(key).or_else(|| self.short.get(key)).copied()
    }

    pub(super) fn name(&self, id: Id) -> &str {
        &self.names[id]
    }

    /// The service that is called so.
    pub(super) fn id(&self, name: &str) -> Option<Id> {
        (name.len() <= LONGEST).then(|| self.ids.get(&key(name)).copied())?
    }

    /// The services in some text, in order and once each. A pod's name counts as its service's.
    pub(super) fn mentioned(&self, text: &str) -> Vec<Id> {
        let (mut found, mut word_key) = (Vec::new(), String::new());
        let words = text.split(|c: char| !(c.is_alphanumeric() || c == '-' || c == '_'));
        for word in words.filter(|it| it.len() <= LONGEST && it.starts_with(char::is_alphabetic)) {
            word_key.clear();
            let mut longest = None;
            for part in word.split('-') {
                match part.is_ascii() {
                    true => word_key.extend(
                        part.chars()
                            .filter(|&c| c != '_')
                            .map(|c| c.to_ascii_lowercase()),
                    ),
                    false => word_key += &key(part),
                }
                longest = self.spelt(&word_key).or(longest);
            }
            found.extend(longest.filter(|id| !found.contains(id)));
        }
        found
    }

    /// The one service that a pattern is after: the one whose name it is, or the only one it fits.
    fn like(&self, pattern: &str) -> Option<Id> {
        let core = key(pattern.trim_matches('%'));
        let named = self.spelt(&core).or_else(|| self.stems.get(&core).copied());
        named.or_else(|| {
            let mut fitting = self.stems.iter().filter(|(stem, _)| stem.contains(&core));
            fitting
                .next()
                .filter(|_| !core.is_empty() && fitting.next().is_none())
                .map(|it| *it.1)
        })
    }

    /// The services that a condition names: in a column of services, a span's name or a message.
    pub(super) fn named_by(&self, condition: &Condition) -> Vec<Id> {
        let values = condition.values.iter();
        match (&*condition.column, condition.test) {
            ("message" | "body" | "span_name", _) => {
                values.flat_map(|it| self.mentioned(it)).collect()
            }
            (column, _) if !is_service_column(column) => Vec::new(),
            (_, Test::Like) => values.filter_map(|it| self.like(it)).collect(),
            // A misspelt name selects nothing.
            _ => values.filter_map(|it| self.id(it)).collect(),
        }
    }
}
