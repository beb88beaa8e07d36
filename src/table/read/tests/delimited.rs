use super::*;

const CLEAN: [[f64; 3]; 2] = [[0.0, 0.3, 60.0], [0.0, -2.5, 1234.0]];

#[test]
fn every_way_of_saving_gives_the_clean_table() {
    for text in [
        "time,speed\n0,0\n0.3,-2.5\n60,1234",
        "time,speed\r0,0\r0.3,-2.5\r60,1234\r\x1a",
        "\u{feff}Time , SPEED \r\n\r\n0, 0\r\n,\r\n 0.3, −2.5\r\n6e1, +1.234D3\r\n,\r\n",
        "\"time\", \"speed\",\n\"0\", \"0\",\n\"0,3\", \"-2,5\",\n\"60\", \"1.234\",\n",
        "sep=;\nZeit;Speed\n0;0\n0,3;-2,5\n60;1.234\n",
        "time;speed\n0;0\n0,3;-2,5\n60;1\u{a0}234,0\n",
        "time;speed\n0;0\n0.3;-2.5\n60;1'234\n",
        "time\tspeed\n0\t0\n0.3\t-2.5\n60\t1,234\n",
        "# time speed\n  0   0\n0.3 \t-2.5 \n# remark\n60 1234\n",
        "t|speed\n0|0\n0.3|-2.5\n60|1234\n",
        "Cycle \"7, of 2024\n\nTime,12:30:00\nRate,10\nBy,me\ntime,speed\n0,0\n0.3,-2.5\n60,1234\nEnd of data\n",
        "Time,Vehicle\ntime,speed\n0,0\n0.3,-2.5\n60,1234\nTotal,1231.5\n",
        "time,speed,nrows=3\n0,0\n0.3,-2.5\n60,1234\n",
        "time,speed,comment\n0,0\n0.3,-2.5,braking\n60,1234\n",
        "time,der(w,1),x[1, 2],speed\n0,7,8,0\n0.3,7,8,-2.5\n60,7,8,1234\n",
        "T,t,speed\n0,0,0\n10,0.3,-2.5\n20,60,1234\n",
        "time,x,time,speed\n0,7,0,0\n0.3,7,0.3,-2.5\n60,7,60,1234\n",
        "t,timestamp,speed\n0,5000,0\n0.3,5000.31,-2.5\n60,5060,1234\n",
        "Time,Vehicle,\nt,speed,V\n0,0,\n0.3,-2.5\n60,1234\n",
        "Run time [s],60\n\ntime,speed\n0,0\n0.3,-2.5\n60,1234\n",
        "Time [s],60\nRows,3\ntime,speed\n0,0\n0.3,-2.5\n60,1234\n",
        ",note,speed,T,time\n0,\"a, \"\"b\"\"\nc\",0,20,0\n1,,-2.5,?,0.3\n2,5\" pipe,1234,,60\n",
        "n,TIME [MS],speed\n# 1 remark\n#1,0,0\n#2,300,-2.5\n\0,60000,1234\n",
        "time [ms],speed\n0,0\n300,-2.5\n60000,1234\n",
        "time_min,speed\n0,0\n0.005,-2.5\n1,1234\n",
        "Time in ms,speed\n0,0\n300,-2.5\n60000,1234\n",
        "time,speed\nsince the start,of the car\n[ms],\n0,0\n300,-2.5\n60000,1234\n",
        "speed,timeMs\n0,0\n-2.5,300\n1234,60000\n",
        "speed,TRIPSECONDS\n0,0\n-2.5,0.3\n1234,60\n",
        "Time;speed;test_sec\n31.01.2024 08:00;0;0\n31.01.2024 08:00;-2,5;0,3\n31.01.2024 08:01;1234;60\n",
        "time,t [ms],speed\n2024-01-31T08:00:00Z,0,0\n2024-01-31T08:00:00Z,300,-2.5\n2024-01-31T08:01:00Z,60000,1234\n",
        "v,time,speed\n1 2,0,0\n,0.3,-2.5\n3 4,60,1234\n",
        "time,speed\n0:00:00,0\n00:00:00.3,-2.5\n00:01:00,1234\n",
    ] {
        assert_eq!(cells(&speed(text).unwrap_or_else(|error| panic!("{text}: {error}"))), CLEAN, "{text}");
    }
}

#[test]
fn units_come_from_the_names_or_from_a_row() {
    for names in
        ["time,speed [km/h]", "time,speed(km/h)", "time,Speed （km/h）", "time,speed\ns,km/h", "time,speed\n,(km/h)"]
    {
        assert_eq!(unit(&speed(format!("{names}\n0,1\n")).unwrap(), "speed").as_deref(), Some("km/h"), "{names}");
    }
    assert_eq!(unit(&speed("time,speed [furlongs]\n0,1").unwrap(), "speed").as_deref(), Some("furlongs"));
    assert_eq!(unit(&speed("time,speed\ns,-\n0,1").unwrap(), "speed"), None);
    assert_eq!(speed("time,speed\ns,1\n0,1").unwrap().rows(), 1);
}

#[test]
fn subscripts_and_derivatives_are_no_units() {
    let table =
        read_bytes("time,x[1],x[1,2],a.der(s),T (front),v [mph],v [km/h],y[2] [V]\n0,1,2,3,4,5,6,7", &[]).unwrap();
    let names: Vec<&str> = table.names().collect();
    assert_eq!(names, ["time", "x[1]", "x[1,2]", "a.der(s)", "T (front)", "v [mph]", "v [km/h]", "y[2]"]);
}

#[test]
fn a_flaw_in_a_used_column_is_located_and_explained() {
    for (text, words) in [
        ("", "the file is empty"),
        ("time,speed\n", "no rows"),
        ("0,1\n1,2\n", "no time column among `0` and `1`"),
        ("step;speed\n0;1\n", "no time column among `step` and `speed`"),
        ("lap_min,speed\n0,1\n", "no time column"),
        ("cycle_sec,speed\n1,1\n1,2\n1,3\n", "the time is 1 s in every row"),
        ("timestamp,speed\n2024-01-31 08:00:00,1\n", "line 2: `2024-01-31 08:00:00` in `timestamp` is not a number"),
        ("time,speed [km/h]\n0,5%\n", "line 2: `5%` in `speed` is not a number"),
        ("time [kg],speed\n0,1\n", "no unit of time"),
        ("time,sped\n0,1\n", "did you mean `sped`"),
        ("time,Speed,SPEED\n0,1,2\n", "any of the columns 2 and 3"),
        ("time,speed\r\n0,1\r\n\r\n1,\r\n", "line 4: `speed` is empty"),
        ("time,speed\n0,1\n1,NaN\n", "line 3: `speed` is empty or has no finite number"),
        ("time,speed\n0,1\n1\n", "line 3: this row has 1 cells"),
        ("time,speed,x\n0,1,2\n1,2\n2,1,2\n", "line 3: this row has 2 cells, but line 1 names 3"),
        ("time,load, front,speed,x\n0,1,2,3\n1,1,2,3\n", "line 2: this row has 4 cells, but line 1 names 5"),
        ("time,speed,comment\n0,1,start\n1,2,5\n", "line 3: `2,5` could be one number"),
        ("time,speed,\n0,1,\n1,2,5\n", "line 3: `2,5` could be one number"),
        ("time,x,time,speed\n0,7,0,0\n1,7,2,5\n", "the columns 1 and 3 are both called `time`"),
        ("t,time_ms,speed\n0,0,0\n40,1000,5\n", "`t` and `time_ms` could both be the time"),
        ("time,speed\n0,1\n1,12 km/h\n", "line 3: `12 km/h` in `speed` is not a number"),
        ("time,speed\nO,1\n1,2\n", "line 2: `O` in `time`"),
        ("time,speed\n,1\n1,2\n", "line 2: `time` is empty"),
        ("time,speed\n0,1\n1:30,2\n", "line 3: `1:30` in `time`"),
        ("time,speed\n0,1\n2,1\n1,1\n", "line 4: the time goes back from 2 s to 1 s"),
        ("time,speed\n0,0\n1,2,5\n", "line 3: this row has 3 cells"),
        ("time speed x\n0 1 2\n1 2\n", "line 3: this row has"),
        ("time,speed\n0,1\nphase two\n1,1\n", "line 3: this row has no time"),
        ("time,speed,note\n0,1,\"a\n1,1,b\n2,1,\"c\"\n", "line 2: a quote is never closed"),
        ("time;speed\n0;800\n1;1.200\n", "line 3: `1.200` in `speed` could be 1.2 or 1200"),
        ("time\tspeed\n0\t800\n1\t1,200\n", "could be 1.2 or 1200"),
    ] {
        let error = speed(text).unwrap_err();
        assert!(error.contains("cycle") && error.contains(words), "{text}: {error}");
    }
}

#[test]
fn columns_are_read_as_they_are_written() {
    let text = "time,gap,on,mode,id,code\n0,,TRUE,eco,9007199254740993,\"007\"\n0,-nan(ind),false,,-1,\"7\"\n";
    let table = read_bytes(text, &[]).unwrap();
    let [_, gap, on, mode, id, code] = cells(&table)[..] else { panic!() };
    assert!(gap.iter().all(|cell| cell.is_nan()));
    assert_eq!(on, [1.0, 0.0]);
    assert_eq!([mode[0], mode[1], code[0]].map(|cell| table.texts.text(cell)), ["eco", "", "007"]);
    assert_eq!([id[0], id[1]].map(|cell| cell.to_bits().cast_signed()), [9_007_199_254_740_993, -1]);
    assert!(read_bytes("time,x\n0,1\n1,l\n2,3\n", &[]).unwrap_err().contains("line 3: `l` in `x`"));
}

#[test]
fn a_step_back_by_rounding_is_a_jump() {
    assert_eq!(speed("time,speed\n0.30000000000000004,0\n0.3,1").unwrap().time(), [0.1 + 0.2; 2]);
}

#[test]
fn text_that_is_asked_for_keeps_its_spelling() {
    let table = read_bytes("time,code\n0,01.50\n", &[("code", Need::Text)]).unwrap();
    assert_eq!(table.texts.text(table.columns[1].cells[0]), "01.50");
}

#[test]
fn an_array_in_one_cell_gives_a_column_for_each_element() {
    let table = read_bytes("y [V],time,z\n100 200,0,1\n,1,2\n-1.125 2e3,2,3\n", &[]).unwrap();
    assert_eq!(table.names().collect::<Vec<_>>(), ["time", "y[1]", "y[2]", "z"]);
    assert_eq!(
        [0, 2].map(|row| table.row(row).collect::<Vec<_>>()),
        [[0.0, 100.0, 200.0, 1.0], [2.0, -1.125, 2e3, 3.0]]
    );
    assert_eq!(unit(&table, "y[2]").as_deref(), Some("V"));
    for text in
        ["time,y\n0,1 234\n1,2 500\n", "time,y\n0,\"1 2\"\n", "time,y\n0,1 2\n1,1 2 3\n", "time,y\n0,1 2\n1,1 a\n"]
    {
        assert_eq!(read_bytes(text, &[]).unwrap().names().collect::<Vec<_>>(), ["time", "y"], "{text}");
    }
}

#[test]
fn a_percent_sign_counts_once() {
    let table = read_bytes("time;a [%];b;c [-]\n0;80%;80%;80%\n1;0,7 %;0,7 %;0,7\n", &[]).unwrap();
    assert_eq!(cells(&table)[1..], [[80.0, 0.7], [0.8, 0.007], [0.8, 0.7]]);
    assert_eq!(unit(&table, "b").as_deref(), Some("1"));
}

#[test]
fn the_user_can_name_the_time_and_give_units() {
    let read = |text: &str, time: Option<&str>, units: &[(&str, &str)]| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), text).unwrap();
        let units = units.iter().map(|&(name, unit)| (name.into(), unit.into())).collect();
        let table =
            TableFile::open_with(file.path(), time, &units).and_then(|source| source.read(&[("oil", Need::Finite)]));
        table.map_err(|error| error.to_string())
    };
    let log = "Bench 2\ntime,oil [C],Tick Count,v [mph]\n9,80,0,1\n1,90,300,1\n";
    let table = read(log, Some("tick_count"), &[("Tick Count", "ms"), ("oil", "degC"), ("v", "mi/h")]).unwrap();
    assert_eq!((table.time(), unit(&table, "oil").as_deref()), (&[0.0, 0.3][..], Some("degC")));
    assert_eq!(read("t,oil\n0,1\n2,1\n", None, &[("t", "min")]).unwrap().time(), [0.0, 120.0]);
    for (time, units, words) in [
        ("tock", ("oil", "K"), "no column `tock`"),
        ("Tick Count", ("oli", "K"), "did you mean `oil`"),
        ("Tick Count", ("v", "km/h"), "has `v` in mph, but `units` says km/h"),
        ("Tick Count", ("Tick Count", "kg"), "no unit of time"),
    ] {
        assert!(read(log, Some(time), &[units]).unwrap_err().contains(words), "{words}");
    }
}

#[test]
fn an_endless_line_is_refused() {
    for (filler, words) in [(0, "line 3: it is filled with zero bytes"), (b',', "line 3: it is longer than the limit")]
    {
        let bytes = [&b"time,speed\n0,1\n"[..], &vec![filler; 17 << 20]].concat();
        assert!(speed(bytes).unwrap_err().contains(words));
    }
}
