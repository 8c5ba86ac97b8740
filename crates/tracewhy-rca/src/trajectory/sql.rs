//! What a query reads, tests and computes, from its syntax tree.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Continue};

use sqlparser::ast::{
    self, BinaryOperator as Operator, Expr, GroupByExpr, InTarget, LimitClause, ObjectName,
    OrderByKind, OrderBySort, Select, SelectItem, Statement, Value, Visit, Visitor,
    visit_expressions,
};
use tracewhy_model::Side;

use super::parse::statements;

const AGGREGATES: [&str; 12] = [
    "count",
    "avg",
    "mean",
    "sum",
    "min",
    "max",
    "median",
    "quantile",
    "percentile",
    "approx_quantile",
    "stddev",
    "arg_",
];
const SEARCHES: [&str; 6] = [
    "contains",
    "starts_with",
    "ends_with",
    "prefix",
    "suffix",
    "regexp_matches",
];

/// A kind of telemetry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Channel {
    Traces,
    Logs,
    Metrics,
}

impl Channel {
    pub(super) const ALL: [Self; 3] = [Self::Traces, Self::Logs, Self::Metrics];

    pub(super) fn name(self) -> &'static str {
        ["traces", "logs", "metrics"][self as usize]
    }

    fn named(word: &str) -> Option<Self> {
        match word.trim_end_matches('s') {
            "trace" | "span" | "call" | "request" | "step" => Some(Self::Traces),
            "log" => Some(Self::Logs),
            "metric" => Some(Self::Metrics),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Test {
    Equals,
    Like,
    /// Greater, less or between.
    Range,
}

/// A column that is compared with constants or a subquery.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Condition {
    pub column: String,
    pub test: Test,
    pub negated: bool,
    /// The constants that are text.
    pub values: Vec<String>,
}

/// Names of columns are in lower case, without their table, and with underscores for dots.
#[derive(Debug, Clone, Default)]
pub(super) struct Sql {
    pub channels: BTreeSet<Channel>,
    pub reads_normal: bool,
    pub reads_abnormal: bool,
    /// Whether it only asks what tables and columns there are.
    pub is_discovery: bool,
    pub columns: BTreeSet<String>,
    /// The columns in `WHERE` and `HAVING`.
    pub filtered: BTreeSet<String>,
    pub conditions: Vec<Condition>,
    pub joins_parent: bool,
    pub joins_trace: bool,
    pub aggregates: bool,
    pub counts: bool,
    /// Whether it takes the first or last time of something, or groups by time.
    pub measures_time: bool,
    pub orders_by_time: bool,
    /// Whether its first row is the greatest by something other than time.
    pub ranks: bool,
    pub limit: Option<usize>,
    depth: usize,
}

pub(super) fn is_time(column: &str) -> bool {
    matches!(
        column,
        "time" | "timestamp" | "ts" | "start_time" | "end_time" | "start_ns" | "end_ns"
    )
}

pub(super) fn column_name(name: &str) -> String {
    name.to_lowercase().replace('.', "_")
}

fn column(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Identifier(name) => Some(column_name(&name.value)),
        Expr::CompoundIdentifier(parts) => Some(column_name(&parts.last()?.value)),
        _ => None,
    }
}

/// What `take` makes of each expression within `node`.
fn within<T>(node: &impl Visit, take: impl Fn(&Expr) -> Option<T>) -> Vec<T> {
    let mut found = Vec::new();
    let _ = visit_expressions(node, |expr| {
        found.extend(take(expr));
        Continue::<()>(())
    });
    found
}

fn text(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Value(value) => value.value.clone().into_string(),
        _ => None,
    }
}

fn whole_number(expr: &Expr) -> Option<usize> {
    match expr {
        Expr::Value(ast::ValueWithSpan {
            value: Value::Number(digits, _),
            ..
        }) => digits.parse().ok(),
        _ => None,
    }
}

fn has_time(expr: &Expr) -> bool {
    within(expr, column).iter().any(|it| is_time(it))
}

/// The item of the `SELECT` list that an alias or a position stands for, or else `expr` itself.
fn resolved<'a>(expr: &'a Expr, select: Option<&'a Select>) -> &'a Expr {
    let (name, position) = (column(expr), whole_number(expr));
    let mut items = select.into_iter().flat_map(|it| &it.projection).zip(1..);
    let found = items.find_map(|(item, place)| match item {
        SelectItem::ExprWithAlias { expr, alias } => {
            (position == Some(place) || name == Some(column_name(&alias.value))).then_some(expr)
        }
        SelectItem::UnnamedExpr(expr) => (position == Some(place)).then_some(expr),
        _ => None,
    });
    found.unwrap_or(expr)
}

impl Sql {
    /// `None` if it is not SQL of DuckDB's dialect, or is too long.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (statements, mut sql) = (statements(text)?, Self::default());
        let _ = statements.visit(&mut sql);
        sql.is_discovery |= !statements
            .iter()
            .any(|it| matches!(it, Statement::Query(_)));
        Some(sql)
    }

    pub(super) fn reads(&self, channel: Channel) -> bool {
        self.channels.contains(&channel)
    }

    /// Whether it keeps only some values of a column that `fits`.
    pub(super) fn selects(&self, fits: impl Fn(&str) -> bool) -> bool {
        let mut kept = self.conditions.iter().filter(|it| !it.negated);
        kept.any(|it| fits(&it.column) && self.filtered.contains(&it.column))
    }

    /// Notes a table, by the words in its name or its file's.
    fn table(&mut self, path: &str) {
        let name = path
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or(path)
            .to_lowercase();
        self.is_discovery |= name.contains("information_schema") || name.starts_with("duckdb_");
        let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
        let Some(channel) = words.iter().find_map(|word| Channel::named(word)) else {
            return;
        };
        let side = words.iter().find_map(|&word| match word {
            "normal" | "baseline" => Some(Side::Baseline),
            "abnormal" | "candidate" => Some(Side::Candidate),
            _ => None,
        });
        self.channels.insert(channel);
        // tracewhy's own `side_*` views hold both periods, and those of calls are joined already.
        let has_both = words.contains(&"side");
        self.reads_normal |= has_both || side == Some(Side::Baseline);
        self.reads_abnormal |= has_both || side == Some(Side::Candidate);
        self.joins_parent |= words.contains(&"calls") && (has_both || side.is_some());
    }

    fn condition(&mut self, subject: &Expr, test: Test, negated: bool, values: Vec<String>) {
        if let Some(column) = within(subject, column).into_iter().next() {
            self.conditions.push(Condition {
                column,
                test,
                negated,
                values,
            });
        }
    }

    fn comparison(&mut self, left: &Expr, test: Test, negated: bool, right: &Expr) {
        if let (Some(a), Some(b)) = (column(left), column(right)) {
            let is_parent = |column: &str| column.contains("parent") && column.contains("id");
            self.joins_parent |= is_parent(&a) != is_parent(&b);
            self.joins_trace |= a == "trace_id" && b == a;
        } else if matches!(left, Expr::Value(_)) {
            self.condition(right, test, negated, within(left, text));
        } else {
            self.condition(left, test, negated, within(right, text));
        }
    }

    fn function(&mut self, call: &Expr, name: &str) {
        self.aggregates |= AGGREGATES.iter().any(|it| name.starts_with(it));
        self.counts |= name.starts_with("count");
        self.measures_time |= matches!(name, "min" | "max" | "first" | "last") && has_time(call);
        if SEARCHES.contains(&name) {
            self.condition(call, Test::Like, false, within(call, text));
        }
    }
}

impl Visitor for Sql {
    type Break = ();

    fn pre_visit_relation(&mut self, relation: &ObjectName) -> ControlFlow<()> {
        self.table(&relation.to_string());
        Continue(())
    }

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<()> {
        if let Some(OrderByKind::Expressions(keys)) = query.order_by.as_ref().map(|it| &it.kind) {
            let by_time =
                |key: &ast::OrderByExpr| has_time(resolved(&key.expr, query.body.as_select()));
            self.orders_by_time |= keys.iter().any(by_time);
            let descends = |key: &ast::OrderByExpr| key.options.sort == Some(OrderBySort::Desc);
            self.ranks |=
                self.depth == 0 && keys.first().is_some_and(|it| descends(it) && !by_time(it));
        }
        if let (0, Some(LimitClause::LimitOffset { limit, .. })) = (self.depth, &query.limit_clause)
        {
            self.limit = limit.as_ref().and_then(whole_number);
        }
        self.depth += 1;
        Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.depth -= 1;
        Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        for filter in select.selection.iter().chain(&select.having) {
            self.filtered.extend(within(filter, column));
        }
        self.measures_time |= match &select.group_by {
            GroupByExpr::Expressions(keys, _) => {
                keys.iter().any(|it| has_time(resolved(it, Some(select))))
            }
            GroupByExpr::All(_) => within(&select.projection, column)
                .iter()
                .any(|it| is_time(it)),
        };
        Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        self.columns.extend(column(expr));
        match expr {
            Expr::BinaryOp { left, op, right } => match op {
                Operator::Eq | Operator::NotEq => {
                    self.comparison(left, Test::Equals, *op == Operator::NotEq, right);
                }
                Operator::Gt | Operator::GtEq | Operator::Lt | Operator::LtEq => {
                    self.comparison(left, Test::Range, false, right);
                }
                _ => {}
            },
            Expr::Between { expr, negated, .. } => {
                self.condition(expr, Test::Range, *negated, Vec::new())
            }
            Expr::In {
                expr,
                target,
                negated,
                ..
            } => {
                let values = match target {
                    InTarget::List(list) => within(list, text),
                    _ => Vec::new(),
                };
                self.condition(expr, Test::Equals, *negated, values);
            }
            Expr::Like {
                expr,
                pattern,
                negated,
                ..
            }
            | Expr::ILike {
                expr,
                pattern,
                negated,
                ..
            }
            | Expr::SimilarTo {
                expr,
                pattern,
                negated,
                ..
            } => {
                self.condition(expr, Test::Like, *negated, within(pattern, text));
            }
            Expr::Function(call) => self.function(expr, &call.name.to_string().to_lowercase()),
            _ => text(expr)
                .iter()
                .filter(|it| it.ends_with(".parquet"))
                .for_each(|it| self.table(it)),
        }
        Continue(())
    }
}
