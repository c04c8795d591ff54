//! An LSTM over sequences of several lengths, without padding.

use gistr_autograd::{Matrix, Parameter, Tape, Var};

use super::Linear;
use crate::{Builder, Result};

pub(crate) struct Lstm {
    pub input: Parameter,
    /// It has the bias, so that an input can be scaled after its own product.
    recurrent: Linear,
    size: usize,
}

/// A row for each sequence.
#[derive(Clone)]
pub(crate) struct State {
    pub output: Var,
    memory: Var,
}

impl State {
    pub fn pick(&self, tape: &Tape<'_>, rows: &[u32]) -> Self {
        Self { output: tape.pick(&self.output, rows), memory: tape.pick(&self.memory, rows) }
    }
}

/// Which rows of some sequences are read at each step. The longest sequence comes first, so those that go on are
/// always the first of those before.
pub(crate) struct Timetable {
    /// The sequences, by falling length.
    pub order: Vec<u32>,
    /// For each step, its rows.
    pub steps: Vec<Vec<u32>>,
    /// For each row, its place among those of all the steps.
    places: Vec<u32>,
    /// The same for each sequence's last row.
    lasts: Vec<u32>,
}

impl Timetable {
    /// Each length is at least 1.
    pub fn new(lengths: &[usize]) -> Self {
        let ends: Vec<usize> =
            lengths.iter().scan(0, |end, length| Some(*end + length).inspect(|sum| *end = *sum)).collect();
        let mut order: Vec<usize> = (0..lengths.len()).collect();
        order.sort_by_key(|&at| std::cmp::Reverse(lengths[at]));
        let rows_at = |step: usize| {
            order
                .iter()
                .take_while(|&&at| lengths[at] > step)
                .map(|&at| (ends[at] - lengths[at] + step) as u32)
                .collect()
        };
        let steps: Vec<Vec<u32>> = (0..lengths[order[0]]).map(rows_at).collect();
        let mut places = vec![0; lengths.iter().sum()];
        steps.iter().flatten().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
        let lasts = ends.iter().map(|end| places[end - 1]).collect();
        Self { order: order.into_iter().map(|at| at as u32).collect(), steps, places, lasts }
    }

    /// Each step's results, in the order of the rows.
    pub fn in_order(&self, tape: &Tape<'_>, results: &[Var]) -> Var {
        tape.pick(&tape.stack(results), &self.places)
    }
}

impl Lstm {
    pub fn new(builder: &mut Builder<'_>, name: &str, inputs: usize, size: usize) -> Result<Self> {
        let input = builder.weight(&format!("{name}.input"), 4 * size, inputs)?;
        let weight = builder.weight(&format!("{name}.recurrent"), 4 * size, size)?;
        // The forget gate starts open.
        let bias =
            builder.tensor(&format!("{name}.bias"), [1, 4 * size], |at, _| f32::from(at / size == 1))?;
        Ok(Self { input, recurrent: Linear { weight, bias: Some(bias) }, size })
    }

    pub fn blank(&self, rows: usize) -> State {
        State { output: Matrix::zeros(rows, self.size).into(), memory: Matrix::zeros(rows, self.size).into() }
    }

    /// One step of the first sequences of `state`: one for each row of `entered`, an input times [`Self::input`].
    pub fn step(&self, tape: &Tape<'_>, entered: &Var, state: &State) -> State {
        let [output, memory] = [&state.output, &state.memory].map(|part| tape.first_rows(part, entered.rows));
        let (output, memory) =
            tape.lstm_cell(&tape.add(entered, &self.recurrent.forward(tape, &output)), &memory);
        State { output, memory }
    }

    /// `[rows, inputs]` to `[rows, size]`, and each sequence's last state.
    pub fn forward(&self, tape: &Tape<'_>, x: &Var, timetable: &Timetable, first: &State) -> (Var, State) {
        let (entered, mut state) = (tape.linear(x, self.input, None), first.pick(tape, &timetable.order));
        let (mut outputs, mut memories) = (Vec::new(), Vec::new());
        for rows in &timetable.steps {
            state = self.step(tape, &tape.pick(&entered, rows), &state);
            outputs.push(state.output.clone());
            memories.push(state.memory.clone());
        }
        let all = State { output: tape.stack(&outputs), memory: tape.stack(&memories) };
        (tape.pick(&all.output, &timetable.places), all.pick(tape, &timetable.lasts))
    }
}
