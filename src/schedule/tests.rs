use std::collections::BTreeSet;

use super::*;

fn draw(design: Design, order: Order, factors: usize, block: usize, steps: usize) -> Result<Schedule, ScheduleError> {
    let names: Vec<String> = (0..factors).map(|index| format!("m{index}")).collect();
    Schedule::draw(&Settings { design, block, order, seed: 7 }, &names, steps)
}

/// The sum over the blocks of the product of some factors, coded as -1 and 1.
fn contrast(blocks: &[Vec<bool>], factors: &[usize]) -> i32 {
    blocks.iter().map(|block| factors.iter().map(|&factor| if block[factor] { 1 } else { -1 }).product::<i32>()).sum()
}

#[test]
fn in_standard_order_the_first_module_changes_fastest() {
    let schedule = draw(Design::FullFactorial, Order::Standard, 2, 20, 90).unwrap();
    let rows = [0, 20, 21, 40, 41, 61, 80, 81, 90].map(|row| schedule.at_row(row).iter().map(|&on| u8::from(on)));
    let expected = [[0, 0], [0, 0], [1, 0], [1, 0], [0, 1], [1, 1], [1, 1], [0, 0], [0, 0]];
    assert_eq!(rows.map(Vec::from_iter), expected);
    assert_eq!(schedule.inverse().at_row(21), [false, true]);
}

#[test]
fn each_repeat_holds_every_combination_in_a_new_order() {
    let schedule = draw(Design::Auto, Order::Random, 4, 5, 400).unwrap();
    assert!(schedule.blocks.chunks(16).all(|repeat| BTreeSet::from_iter(repeat).len() == 16));
    assert_eq!(BTreeSet::from_iter(schedule.blocks.chunks(16)).len(), 5);
    assert_eq!(schedule, draw(Design::FullFactorial, Order::Random, 4, 5, 400).unwrap());
}

#[test]
fn a_fraction_confuses_no_module_with_another_or_with_a_pair() {
    for (factors, length) in [(1, 2), (3, 8), (4, 8), (7, 16), (20, 64)] {
        let blocks = draw(Design::Fractional, Order::Random, factors, 1, length).unwrap().blocks;
        for a in 0..factors {
            assert_eq!(contrast(&blocks, &[a]), 0);
            for b in 0..a {
                assert_eq!(contrast(&blocks, &[a, b]), 0);
                assert!((0..b).all(|c| contrast(&blocks, &[a, b, c]) == 0));
            }
        }
    }
}

#[test]
fn auto_fits_any_number_of_modules_with_distinct_balanced_switches() {
    for (factors, length) in [(2, 3), (3, 4), (20, 298), (100, 101)] {
        let blocks = draw(Design::Auto, Order::Random, factors, 20, 20 * length).unwrap().blocks;
        for a in 0..factors {
            assert!(contrast(&blocks, &[a]).abs() <= 1);
            assert!((0..a).all(|b| contrast(&blocks, &[a, b]).abs() < length as i32));
        }
    }
}

#[test]
fn says_how_to_make_a_design_fit() {
    assert_eq!(
        draw(Design::FullFactorial, Order::Random, 10, 20, 5960).unwrap_err().to_string(),
        "one repeat of the full-factorial design for 10 modules takes 1024 blocks of 20 steps, but the run has only \
         5960 steps: set `block` to 5 or less, or set `design` to `auto`, or make the run longer"
    );
    assert!(draw(Design::FullFactorial, Order::Random, 70, 1, 99).unwrap_err().to_string().contains("2^70 blocks"));
    assert_eq!(draw(Design::Auto, Order::Random, 2, 0, 99), Err(ScheduleError::EmptyBlock));
    assert_eq!(draw(Design::Auto, Order::Random, 0, 1, 99), Err(ScheduleError::NoFactors));
}
