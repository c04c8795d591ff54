//! The default: take the unit that adds the most likely summary words for its cost, again and again.
//! The chances come from the [`salience`](crate::salience) model.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::input::NONE;
use crate::knob;
use crate::salience::{Coverage, Flaw, Model, Salience, flaw_of, keep_chances, leans_on_previous};
use crate::select::{Gain, Selection, sort_key};
use crate::{Granularity, Input, Settings};

pub(super) fn run(input: &Input<'_>, settings: &Settings<'_>, selection: &mut Selection<'_>) {
    let salience = Salience::new(input, settings.model.unwrap_or_else(|| Model::built_in()));
    if input.granularity == Granularity::Word {
        return take_words(input, &salience, selection);
    }
    let coverage = Coverage::new(&salience);
    let mut items = units(input, &salience, &coverage, selection);
    for (item, &unit) in items.iter().zip(&input.body) {
        if item.flaw == Some(Flaw::Junk) {
            selection.defer(unit);
        }
    }
    let start = selection.checkpoint();
    let plan = |items: &[Item], opening: &[usize], selection: &mut Selection<'_>| {
        selection.rewind(start);
        let mut worth = Worth { items, coverage: coverage.clone(), total: 0.0 };
        opening.iter().for_each(|&row| _ = selection.offer(input.body[row], worth.gain(row)));
        selection.take_greedily(&mut worth);
        worth.total
    };

    // Going by worth for cost can leave no room for one long unit that is worth more than all the rest.
    let mut opening = Vec::new();
    let mut total = plan(&items, &opening, selection);
    let likeliest = (0..items.len()).rev().max_by_key(|&row| sort_key(items[row].bonus)).filter(|_| input.context.query.is_some());
    if let Some(row) = likeliest.filter(|&row| !selection.is_kept(input.body[row])) {
        match plan(&items, &[row], selection) {
            better if better > total => (opening, total) = (vec![row], better),
            _ => _ = plan(&items, &opening, selection),
        }
    }

    // The wording of a unit is only read once it is picked, since few are.
    for _ in 0..knob("REPAIRS", 4.0) as usize {
        let rows = selection.kept_rows();
        let sentence = |row: usize| input.units[input.body[row] as usize].sentence as usize;
        let is_free = |row: &usize| !selection.is_pinned(input.body[*row], start);
        let is_notice = |&row: &usize| {
            items[row].flaw != Some(Flaw::Junk) && items[row].is_one_sentence && flaw_of(&salience, sentence(row), true) == Some(Flaw::Junk)
        };
        let notices: Vec<usize> = rows.iter().copied().filter(is_free).filter(is_notice).collect();
        let dangling = rows.iter().copied().min().filter(|row| is_free(row) && *row > 0 && leans_on_previous(input, sentence(*row)));
        if !notices.is_empty() {
            selection.rewind(start);
            for row in notices {
                items[row].flaw = Some(Flaw::Junk);
                selection.defer(input.body[row]);
            }
            total = plan(&items, &opening, selection);
        } else if let Some(row) = dangling.filter(|&row| items[row].discount > 0.0) {
            // Either bring in what it points at, or do without it; but never at the cost of a likely answer.
            let with_previous = plan(&items, &[row - 1, row], selection);
            let with_previous = if selection.is_kept(input.body[row - 1]) { with_previous } else { 0.0 };
            let discount = std::mem::take(&mut items[row].discount);
            let others: Vec<usize> = opening.iter().copied().filter(|&other| other != row).collect();
            let without = plan(&items, &others, selection);
            let floor = if input.context.query.is_some() { knob("FLOORQ", 0.95) } else { knob("FLOOR", 0.6) } * total;
            if without >= with_previous.max(floor) {
                (opening, total) = (others, without);
                continue;
            }
            items[row].discount = discount;
            if with_previous < floor {
                plan(&items, &opening, selection);
                return;
            }
            opening = vec![row - 1, row];
            total = plan(&items, &opening, selection);
        } else {
            return;
        }
    }
}

/// A sentence or paragraph, as the greedy choice sees it.
struct Item {
    tokens: Range<usize>,
    /// Its speaker's tokens, which come with it.
    speaker: Range<usize>,
    cost: f32,
    /// Its worth apart from its words: its chance of being the best sentence, or of holding the answer.
    bonus: f32,
    discount: f32,
    flaw: Option<Flaw>,
    is_one_sentence: bool,
}

impl Item {
    fn new(input: &Input<'_>, salience: &Salience<'_>, coverage: &Coverage<'_>, sentences: Range<usize>, tokens: Range<usize>) -> Self {
        let is_one_sentence = sentences.len() == 1;
        let flaw = flaw_of(salience, sentences.start, false).filter(|_| is_one_sentence);
        let weight = if input.context.query.is_some() { knob("LQ", 2.0) } else { knob("L", 0.0) };
        let bonus = weight * coverage.expected_length.min(knob("LCAP", 30.0)) * salience.sentence_chances[sentences].iter().sum::<f32>();
        let discount = match flaw {
            None => 1.0,
            Some(Flaw::Fragment) => knob("FRAG", 0.7),
            Some(Flaw::Junk) => 0.1,
        };
        Self { cost: tokens.len() as f32 + knob("C", 3.0), tokens, speaker: 0..0, bonus, discount, flaw, is_one_sentence }
    }
}

fn units(input: &Input<'_>, salience: &Salience<'_>, coverage: &Coverage<'_>, selection: &Selection<'_>) -> Vec<Item> {
    let terms = input.terms();
    let tokens_of = |unit: u32| terms.unit_range(input, &input.units[unit as usize]);
    let shares: f32 = input.body.iter().filter_map(|&unit| selection.share(unit)).sum();
    let tokens_in_budget = input.body.iter().map(|&unit| tokens_of(unit).len()).sum::<usize>() as f32 / shares.max(1e-9);
    // F1 is overlap over the summary's length plus the reference's, so each of k units bears a kth of the latter.
    let overhead = selection.slots().map_or(knob("C", 3.0), |slots| knob("RK", 1.3) * coverage.expected_length / slots as f32);
    let item = |&index: &u32| {
        let unit = &input.units[index as usize];
        let mut item = Item::new(input, salience, coverage, input.sentence_range(unit), tokens_of(index));
        if unit.requires != NONE {
            item.speaker = tokens_of(unit.requires);
        }
        let length = selection.share(index).map_or(item.tokens.len() as f32, |share| share * tokens_in_budget);
        item.cost = length + item.speaker.len() as f32 + overhead;
        item
    };
    input.body.iter().map(item).collect()
}

struct Worth<'a> {
    items: &'a [Item],
    coverage: Coverage<'a>,
    /// Of all that is kept.
    total: f32,
}

impl Worth<'_> {
    fn of(&mut self, row: usize) -> f32 {
        let item = &self.items[row];
        item.discount * (self.coverage.gain(item.tokens.clone()) + self.coverage.gain(item.speaker.clone()) + item.bonus)
    }
}

impl Gain for Worth<'_> {
    fn gain(&mut self, row: usize) -> f32 {
        self.of(row) / self.items[row].cost.max(1.0)
    }

    fn keep(&mut self, row: usize) {
        self.total += self.of(row);
        self.coverage.keep(self.items[row].tokens.clone());
        self.coverage.keep(self.items[row].speaker.clone());
    }
}

/// A word is worth its chance of surviving a shortening of its sentence, more if it is telling, and
/// more in a better sentence.
fn take_words(input: &Input<'_>, salience: &Salience<'_>, selection: &mut Selection<'_>) {
    let (terms, coverage) = (input.terms(), Coverage::new(salience));
    let sentences = 0..input.sentences.len();
    let items: Vec<Item> = sentences.map(|at| Item::new(input, salience, &coverage, at..at + 1, terms.sentence_range(at))).collect();
    let mut worth = Worth { items: &items, coverage: coverage.clone(), total: 0.0 };
    let alone: Vec<f32> = (0..items.len()).map(|row| worth.gain(row)).collect();
    let best = alone.iter().fold(f32::MIN_POSITIVE, |best, &gain| best.max(gain));

    let body = (0..items.len()).filter(|&row| input.sentences[row].kind.is_body());
    let mut heap: BinaryHeap<_> = body.map(|row| (sort_key(alone[row]), Reverse(row))).collect();
    let mut order = Vec::with_capacity(heap.len());
    while let Some((stale, Reverse(row))) = heap.pop() {
        match sort_key(worth.gain(row)) {
            fresh if fresh < stale => heap.push((fresh, Reverse(row))),
            _ => {
                worth.keep(row);
                order.push(row as u32);
            }
        }
    }

    let chances = keep_chances(salience);
    let (stop, tw, sw, kw) = (knob("STOP", 0.7), knob("TW", 0.3), if input.context.query.is_some() { knob("SWQ", 0.5) } else { knob("SW", 0.3) }, knob("KW", 1.0));
    let score = |&unit: &u32| {
        let unit = &input.units[unit as usize];
        let of_token = |token: usize| {
            let id = terms.tokens[token];
            chances[token].powf(kw) * if terms.is_stop_word(id) { stop } else { 1.0 + tw * coverage.chance_of(id) }
        };
        terms.unit_range(input, unit).map(of_token).fold(0.0, f32::max) * (alone[unit.sentence as usize] / best).powf(sw)
    };
    selection.take_words(&input.body.iter().map(score).collect::<Vec<_>>(), &order, knob("DENSITY", 0.5));
}
