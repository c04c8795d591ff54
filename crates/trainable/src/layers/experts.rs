//! A sparse mixture of experts (Shazeer et al. 2017), as a Transformer's feed-forward part. An expert computes only the
//! rows that chose it.

use gistr_autograd::{Function, Parameter, Routing, Tape, Var};

use super::{Linear, Norm, Shape};
use crate::{Builder, Result};

pub(crate) struct Experts {
    norm: Norm,
    gate: Parameter,
    noise: Parameter,
    /// Each one's two layers.
    each: Vec<[Linear; 2]>,
    chosen: usize,
    dropout: f32,
}

impl Experts {
    pub fn new(
        builder: &mut Builder<'_>,
        name: &str,
        shape: Shape,
        [count, chosen]: [usize; 2],
    ) -> Result<Self> {
        let norm = Norm::plain(builder, &format!("{name}.norm"), shape.width)?;
        // At 0 only the noise chooses, so all start with the same load.
        builder.spread = 0.0;
        let gate = builder.weight(&format!("{name}.gate"), count, shape.width)?;
        let noise = builder.weight(&format!("{name}.noise"), count, shape.width)?;
        let expert = |at| {
            let input = Linear::scaled(builder, &format!("{name}.{at}.input"), shape.width, shape.inner)?;
            Ok([input, Linear::scaled(builder, &format!("{name}.{at}.output"), shape.inner, shape.width)?])
        };
        Ok(Self {
            norm,
            gate,
            noise,
            each: (0..count).map(expert).collect::<Result<_>>()?,
            chosen,
            dropout: shape.dropout,
        })
    }

    /// `x`, plus what its experts make of it.
    pub fn forward(&self, tape: &Tape<'_>, x: &Var) -> (Var, Routing) {
        let entered = self.norm.forward(tape, x);
        let [logits, noise] = [self.gate, self.noise].map(|weight| tape.linear(&entered, weight, None));
        let routing = tape.route(&logits, &noise, self.chosen);
        // A visit is one row at one expert.
        let (expert_of, row_of) =
            (|visit: &u32| routing.experts[*visit as usize], |visit: &u32| visit / self.chosen as u32);
        let mut visits = Vec::from_iter(0..routing.experts.len() as u32);
        visits.sort_by_key(expert_of);
        let results = visits.chunk_by(|a, b| expert_of(a) == expert_of(b)).map(|own| {
            let [input, output] = &self.each[expert_of(&own[0]) as usize];
            let rows = tape.pick(&entered, &Vec::from_iter(own.iter().map(row_of)));
            output.forward(tape, &tape.apply(Function::Gelu, &input.forward(tape, &rows)))
        });
        let weighed =
            tape.scale_rows(&tape.stack(&Vec::from_iter(results)), &tape.pick(&routing.gates, &visits));
        let means = tape.mean_by(&weighed, &Vec::from_iter(visits.iter().map(row_of)), x.rows);
        (tape.add(x, &tape.dropout(&tape.scale(&means, self.chosen as f32), self.dropout)), routing)
    }
}
