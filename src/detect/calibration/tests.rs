use super::*;
use crate::detect::experiment::Experiment;
use crate::detect::{Named, Tables};
use crate::schedule::{Design, Order, Schedule, Settings};
use crate::table::{Column, TIME, Table};

fn schedule(design: Design, order: Order, modules: usize, blocks: usize, seed: u64) -> Schedule {
    let names: Vec<String> = (0..modules).map(|module| format!("m{module}")).collect();
    Schedule::draw(&Settings { design, block: 3, order, seed }, &names, 3 * blocks).unwrap()
}

fn recovered(schedules: &[Schedule]) -> Result<DrawnSchedule, Uncalibrated> {
    let table = |schedule: &Schedule| {
        let rows = 0..=schedule.block * schedule.blocks.len();
        let count = |name| Column::real(name, rows.clone().map(|row| row as f64).collect());
        let switches = schedule.factors.iter().enumerate().map(|(index, name)| {
            Column::real(
                format!("doe.{name}"),
                rows.clone().map(|row| f64::from(schedule.at_row(row)[index])).collect(),
            )
        });
        Table { columns: [count(TIME), count("m0.y")].into_iter().chain(switches).collect(), ..Table::default() }
    };
    let tables: Vec<Table> = schedules.iter().map(table).collect();
    let switched = tables.iter().map(|table| Named { name: "t", table }).collect();
    DrawnSchedule::of(&Experiment::new(&Tables { switched, ..Tables::default() }, &[], &mut Vec::new()).unwrap())
}

#[test]
fn recovers_the_blocks_and_the_pairs_of_a_full_factorial() {
    let drawn = schedule(Design::FullFactorial, Order::Random, 3, 40, 1);
    let recovered = recovered(std::slice::from_ref(&drawn)).unwrap();
    assert_eq!(recovered.draws, drawn.blocks);
    let pairs = recovered.pairs(1).unwrap();
    assert_eq!(pairs.len(), 20);
    for (updated, reference) in pairs {
        let (a, b) = (&drawn.blocks[updated], &drawn.blocks[reference]);
        assert_eq!((updated / 8, a[0], a[1], a[2]), (reference / 8, b[0], !b[1], b[2]));
    }
}

#[test]
fn an_inverse_run_shares_its_draws_and_another_seed_does_not() {
    let [first, other] = [1, 2].map(|seed| schedule(Design::Random, Order::Random, 5, 30, seed));
    let recovered = recovered(&[first.clone(), first.inverse(), other]).unwrap();
    assert_eq!((recovered.blocks.len(), recovered.draws.len(), recovered.pairs(0)), (90, 60, None));
    let block = &recovered.blocks[31];
    assert_eq!((block.draw, block.sign, block.steps.clone()), (1, -1.0, 93..96));
}

#[test]
fn refuses_schedules_that_were_not_drawn_at_random_or_are_short() {
    let refusal = |schedule| recovered(&[schedule]).err();
    for (design, modules, blocks) in
        [(Design::FullFactorial, 1, 60), (Design::FullFactorial, 5, 32), (Design::Fractional, 9, 70)]
    {
        assert_eq!(refusal(schedule(design, Order::Standard, modules, blocks, 1)), Some(Uncalibrated::Systematic));
        assert!((0..20).all(|seed| refusal(schedule(design, Order::Random, modules, 2 * blocks, seed)).is_none()));
    }
    let mut one_order = schedule(Design::FullFactorial, Order::Random, 3, 8, 1);
    one_order.blocks = vec![one_order.blocks; 6].concat();
    assert_eq!(refusal(one_order), Some(Uncalibrated::Systematic));
    assert_eq!(refusal(schedule(Design::FullFactorial, Order::Random, 3, 8, 1)), Some(Uncalibrated::TooFewBlocks(8)));
}

#[test]
fn p_values_are_uniform_for_errors_that_drift_and_follow_another_module() {
    for design in [Design::FullFactorial, Design::Random] {
        let p_values = |seed: u64| {
            let drawn = schedule(design, Order::Random, 3, 64, seed);
            let error = |step: usize, _| (step as f64 / 17.0).sin() + 3.0 * f64::from(drawn.at_row(step + 1)[0]);
            let residuals = Residuals { errors: Matrix::from_fn(192, 1, error), context: Matrix::zeros(192, 0) };
            let recovered = recovered(&[drawn]).unwrap();
            [0, 1].map(|module| p_value(&recovered, module, &residuals, 1000))
        };
        let (guilty, innocent): (Vec<f64>, Vec<f64>) = (0..60).map(p_values).map(Into::into).unzip();
        assert!(guilty.iter().all(|&p_value| p_value == 0.001), "{guilty:?}");
        assert!((algebra::mean(&innocent) - 0.5).abs() < 0.12, "{innocent:?}");
        assert!(innocent.iter().filter(|&&p_value| p_value <= 0.05).count() <= 7, "{innocent:?}");
    }
}

#[test]
fn ties_share_their_rank_and_zeros_have_none() {
    let mut scores = [0.0, -5.0, 1e9, 5.0, 0.1];
    to_signed_ranks(&mut scores, false);
    assert_eq!(scores, [0.0, -2.5, 4.0, 2.5, 1.0].map(|rank| rank / 29.5f64.sqrt()));
}
