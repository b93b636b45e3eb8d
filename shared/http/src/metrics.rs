//! The metrics of one scrape. Dashboards and alerts rely on their names: add to them, and rename none.

use prometheus::{CounterVec, GaugeVec, Opts, Registry, TextEncoder};

#[derive(Default)]
pub struct Metrics(Registry);

fn options(name: &str, help: &str) -> Opts {
    Opts::new(name, help).namespace("worldmesh")
}

impl Metrics {
    pub fn gauge(&mut self, name: &str, help: &str, value: impl Into<f64>) {
        self.gauges(name, help, [], [([], value.into())]);
    }

    /// One for each set of values that the labels take.
    pub fn gauges<const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&str; N],
        samples: impl IntoIterator<Item = ([String; N], f64)>,
    ) {
        let gauges = GaugeVec::new(options(name, help), &labels).expect("the names are valid");
        for (labels, value) in samples {
            gauges.with_label_values(&labels).set(value);
        }
        self.0.register(Box::new(gauges)).expect("each name is used once");
    }

    /// `name` gets the suffix `_total`.
    pub fn counter(&mut self, name: &str, help: &str, total: f64) {
        let counter = CounterVec::new(options(&format!("{name}_total"), help), &[])
            .expect("the name is valid");
        counter.with_label_values::<&str>(&[]).inc_by(total);
        self.0.register(Box::new(counter)).expect("each name is used once");
    }

    /// Every master has this one.
    pub fn leader(&mut self, leads: bool) {
        self.gauge("leader", "Whether this master holds the lease.", leads);
    }

    pub(crate) fn to_text(&self) -> String {
        TextEncoder.encode_to_string(&self.0.gather()).expect("every metric has a name and a value")
    }
}
