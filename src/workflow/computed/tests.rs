use itertools::Itertools;
use proptest::prelude::*;

use super::*;
use crate::table::seeded;

fn read(text: impl AsRef<[u8]>, inputs: &[&str]) -> Result<Map, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let inputs: Vec<String> = inputs.iter().map(|name| name.to_string()).collect();
    map_file::read(file.path(), &inputs, None, &Default::default()).map_err(|error| error.to_string())
}

const CLEAN: &str = "a [rpm],b,value\n0,1,1.5\n0,2,2.25\n1000,1,3\n1000,2,-4\n";

#[test]
fn a_map_as_people_save_it_is_the_clean_one() {
    let clean = read(CLEAN, &["a", "b"]).unwrap();
    assert_eq!(
        (&clean.inputs[0].values[..], &clean.outputs[0].values[..]),
        (&[0.0, 1e3][..], &[1.5, 2.25, 3.0, -4.0][..])
    );
    for text in [
        "\u{feff}Losses, measured 2024;;\r\n\r\na [rpm];b;value\r\n0;1;1,5\r\n0;2;2,25\r\n1.000;1;3\r\n1.000;2;-4\r\n",
        "sep=;\nB;value;A;remark\n-;-;rpm;\n2;-4;1000;hot\n1;3;1000;\n2;2,25;0;\n1;1,5;0;\nSource: the bench\n",
        ",a (rpm),b,value\n0,0,1,\"1,5\"\n1,0,2,\"2,25\"\n2,1000,1,3\n3,1000,2,−4\n",
        "# remark\na[rpm] b value\n0 1 1.5\n0 2 2.25\n1e3 1 3\n1e3 2 -4",
        "a [rpm] \\ b,1,2\n0,1.5,2.25\n1000,3,-4\n",
        "b\\a [rpm]\t1000\t0\n2\t-4\t2,25\n1\t3\t1,5\n",
        "Map 7\n;b;\na [rpm];1;2\n0;1,5;2,25\n1000;3;-4\n",
        "a [rpm];b\n;1;2\n0;1,5;2,25\n1000;3;-4\n",
    ] {
        assert_eq!(read(text, &["a", "b"]).as_ref(), Ok(&clean), "{text}");
    }
}

fn read_loss(text: &str, units: &[(&str, &str)]) -> Result<Map, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let units = units.iter().map(|(name, unit)| (name.to_string(), unit.to_string())).collect();
    map_file::read(file.path(), &["speed".into(), "torque".into()], Some("loss"), &units).map_err(|it| it.to_string())
}

#[test]
fn a_unit_beside_a_grid_goes_to_what_it_labels_or_is_refused() {
    let grid = |corner: &str| format!("{corner},0,60\n0,1,2\n100,3,4\n");
    for (text, given, expected) in [
        (grid("P_loss [kW]"), &[][..], [None, None, Some("kW")]),
        (grid("Motor speed [rpm]"), &[], [Some("rpm"), None, None]),
        (grid("Pv [kW]"), &[("loss", "kW")], [None, None, Some("kW")]),
        (grid("Total loss [kW],,\n,Shaft torque [N.m],\nspeed [rpm]"), &[], ["rpm", "N.m", "kW"].map(Some)),
        (grid("") + "loss [W],,\n", &[], [None, None, Some("W")]),
        (",,,\n,speed [rpm] \\ torque,0,60\n,0,1,2\n,100,3,4\n".into(), &[], [Some("rpm"), None, None]),
        ("Losses,,,\n,,0,60\nspeed [rpm],0,1,2\n,100,3,4\n".into(), &[], [Some("rpm"), None, None]),
        (",speed,\ntorque,0,100\n0,1,3\n60,2,4\n".into(), &[], [None; 3]),
        ("Speed,TORQUE,LOSS\n0,0,1\n0,60,2\n100,0,3\n100,60,4\n".into(), &[("loss", "W")], [None, None, Some("W")]),
    ] {
        let Map { inputs, outputs } = read_loss(&text, given).unwrap();
        let columns = [&inputs[0], &inputs[1], &outputs[0]];
        assert_eq!(columns.map(|axis| axis.unit.as_deref()), expected, "{text}");
        assert_eq!(
            columns.map(|axis| &axis.values[..]),
            [&[0.0, 100.0][..], &[0.0, 60.0], &[1.0, 2.0, 3.0, 4.0]],
            "{text}"
        );
        assert_eq!(outputs[0].name, "loss");
    }
    for (corner, part) in [
        ("Pv [kW]", "`units: {loss: kW}`"),
        ("[kW]", "is in kW"),
        ("rpm", "is in rpm"),
        ("loss_kW", "is in kW"),
        ("Losses in kW,,\n", "is in kW"),
        ("Drehzahl [1/min],,\n", "is in 1/min"),
        ("torque [N.m]", "runs down the rows"),
        ("Shaft torque", "runs down the rows"),
        (",speed,\n", "runs down the rows"),
    ] {
        assert!(read_loss(&grid(corner), &[]).unwrap_err().contains(part), "{corner}");
    }
}

#[test]
fn a_flaw_in_a_map_is_refused_at_its_line() {
    for (text, parts) in [
        (CLEAN.replace("0,2,2.25\n", ""), ["line 3", "no row for a = 0 and b = 2"]),
        (CLEAN.replace("1000,2,", "1000,1,"), ["line 5", "in line 4 already"]),
        (CLEAN.to_owned() + "2000,1,0\n2000,2,0\n3000,1,0\n3000,2.1,0\n", ["line 9", "only this row has b = 2.1"]),
        (CLEAN.replace("2.25", ""), ["line 3", "no value for `value`"]),
        (CLEAN.replace("2.25", "2,25"), ["line 3", "semicolons"]),
        (CLEAN.replace("2.25", "nan"), ["line 3", "no finite number"]),
        (CLEAN.replace(",b,", ",c,"), ["the input `b`", "top left"]),
        (",1,2\n0,1,\n5,3,4\n".into(), ["line 2", "column 3"]),
        (",1,1\n0,1,2\n5,3,4\n".into(), ["line 1", "two columns are for 1"]),
        (",1,2\n0,1,2\n0,3,4\n".into(), ["line 3", "in line 2 already"]),
        ("b/a,1,2\n0,1,2\n5,3,4\n".into(), ["line 1", "another order"]),
        ("x\\y,1,2\n0,1,2\n5,3,4\n".into(), ["line 1", "does not name the inputs"]),
        (String::new(), ["no table", "CSV"]),
    ] {
        let error = read(&text, &["a", "b"]).unwrap_err();
        assert!(parts.iter().all(|part| error.contains(part)), "{text}: {error}");
    }
}

fn formulas(texts: &[(&str, &str)], units: &[(&str, &str)]) -> Result<formulas::Compiled, String> {
    let named = |pairs: &[(&str, &str)]| pairs.iter().map(|(a, b)| (a.to_string(), b.to_string())).collect();
    Formulas { texts: named(texts), units: named(units) }.compile()
}

#[test]
fn formulas_use_each_other_and_convert_units() {
    let units = [("x", "kW"), ("y", "W"), ("b", "MW"), ("hot", "degC"), ("cold", "K"), ("rise", "K")];
    let mut compiled = formulas(&[("a", "2 * b + time"), ("b", "x + y"), ("rise", "hot - cold")], &units).unwrap();
    let names = compiled.ports.iter().flatten().map(|port| port.name.as_str()).collect_vec();
    assert_eq!(names, ["x", "y", "hot", "cold", "b", "a", "rise"]);
    let mut values = [10.0, 1500.0, 5e5, 30.0, 293.15, 0.0, 0.0, 0.0];
    compiled.work_out(&mut values);
    assert!(values[5..].iter().zip([2.0, 14.0, 10.0]).all(|(a, b)| (a - b).abs() < 1e-12), "{values:?}");
    for (text, unit, part) in [
        ("a + 1", "W", "needs itself"),
        ("x + time", "W", "W and s"),
        ("max(x)", "W", "one instant"),
        ("x", "m", "gives m"),
    ] {
        let error =
            formulas(&[("a", text)], &[("a", "W"), ("x", unit)][..1 + usize::from(text.contains('x'))]).err().unwrap();
        assert!(error.contains(part), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    /// A product of linear functions is linear in each input, so its map is exact.
    #[test]
    fn a_map_is_linear_in_each_input_and_holds_its_edges(
        axes in prop::collection::vec((prop::collection::btree_set(-20..20, 1..5), -3.0..3.0f64, -30.0..30.0f64), 1..5),
    ) {
        let exact = |point: &[f64]| point.iter().zip(&axes).map(|(x, (_, slope, _))| 1.0 + slope * x).product::<f64>();
        let names = &["a", "b", "c", "d"][..axes.len()];
        let points = axes.iter().map(|(points, ..)| points.iter().rev().map(|x: &i32| f64::from(*x))).multi_cartesian_product();
        let rows = points.map(|point| format!("{},{:e}\n", point.iter().join(","), exact(&point)));
        let map = read(format!("{},y\n{}", names.join(","), rows.collect::<String>()), names).unwrap();
        let held = axes.iter().map(|(points, _, x)| x.clamp((*points.first().unwrap()).into(), (*points.last().unwrap()).into()));
        let mut output = [0.0];
        map.look_up(&axes.iter().map(|(.., x)| *x).collect_vec(), &mut output);
        prop_assert!((output[0] - exact(&held.collect_vec())).abs() < 1e-7);
    }

    #[test]
    fn any_text_gives_a_whole_map_or_an_error(text in r#"(a|b|y|[0-2]|,|,|;|\n|\n|\\|"|#| ){0,40}"#) {
        if let Ok(map) = read(text, &["a", "b"]) {
            prop_assert!(!map.outputs.is_empty() && map.outputs.iter().all(|output| output.values.len() == map.size()));
        }
    }
}
