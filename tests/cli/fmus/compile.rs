//! `adioss compile`, on a ramp whose slope comes from a macro.

use super::table;
use crate::probe::archive;
use crate::support::{Project, Ran};

const MODEL: &str = "#include \"ramp.h\"\ndouble ramp(double time) { return SLOPE * time; }\n";
const FMI2: &str = r#"#include "fmi2Functions.h"
#include "ramp.h"
fmi2Component fmi2Instantiate(fmi2String n, fmi2Type t, fmi2String g, fmi2String r, const fmi2CallbackFunctions *f,
                              fmi2Boolean v, fmi2Boolean l) { return f->allocateMemory(1, sizeof(double)); }
void fmi2FreeInstance(fmi2Component c) { free(c); }
fmi2Status fmi2SetupExperiment(fmi2Component c, fmi2Boolean a, fmi2Real b, fmi2Real s, fmi2Boolean d, fmi2Real e) { return fmi2OK; }
fmi2Status fmi2EnterInitializationMode(fmi2Component c) { return fmi2OK; }
fmi2Status fmi2ExitInitializationMode(fmi2Component c) { return fmi2OK; }
fmi2Status fmi2Terminate(fmi2Component c) { return fmi2OK; }
fmi2Status fmi2DoStep(fmi2Component c, fmi2Real t, fmi2Real h, fmi2Boolean n) { *(double *)c = t + h; return fmi2OK; }
fmi2Status fmi2GetReal(fmi2Component c, const fmi2ValueReference r[], size_t n, fmi2Real v[]) { v[0] = ramp(*(double *)c); return fmi2OK; }
"#;
const FMI3: &str = r#"#include "fmi3Functions.h"
#include "ramp.h"
fmi3Instance fmi3InstantiateCoSimulation(fmi3String n, fmi3String t, fmi3String r, fmi3Boolean v, fmi3Boolean l, fmi3Boolean e,
    fmi3Boolean y, const fmi3ValueReference i[], size_t k, fmi3InstanceEnvironment env, fmi3LogMessageCallback log,
    fmi3IntermediateUpdateCallback update) { return calloc(1, sizeof(double)); }
void fmi3FreeInstance(fmi3Instance c) { free(c); }
fmi3Status fmi3EnterInitializationMode(fmi3Instance c, fmi3Boolean a, fmi3Float64 b, fmi3Float64 s, fmi3Boolean d, fmi3Float64 e) { return fmi3OK; }
fmi3Status fmi3ExitInitializationMode(fmi3Instance c) { return fmi3OK; }
fmi3Status fmi3Terminate(fmi3Instance c) { return fmi3OK; }
fmi3Status fmi3DoStep(fmi3Instance c, fmi3Float64 t, fmi3Float64 h, fmi3Boolean n, fmi3Boolean *a, fmi3Boolean *b, fmi3Boolean *d,
    fmi3Float64 *last) { *(double *)c = t + h; return fmi3OK; }
fmi3Status fmi3GetFloat64(fmi3Instance c, const fmi3ValueReference r[], size_t n, fmi3Float64 v[], size_t m) { v[0] = ramp(*(double *)c); return fmi3OK; }
"#;
const HEADER: &str = "#ifndef SLOPE\n#define SLOPE 1\n#endif\ndouble ramp(double);\n";
const BUILD: &str = r#"<fmiBuildDescription fmiVersion="3.0">
<BuildConfiguration modelIdentifier="ramp" platform="other"><SourceFileSet><SourceFile name="other.c"/></SourceFileSet></BuildConfiguration>
<BuildConfiguration modelIdentifier="ramp">
<SourceFileSet language="C99" compilerOptions="-O1 -Wall">
<SourceFile name="fmi.c"/><SourceFile name="model.c"/><IncludeDirectory name="include"/>
<PreprocessorDefinition name="SLOPE" value="(1 + 2)"/><PreprocessorDefinition name="ramp" value="+" optional="true"/>
</SourceFileSet><Library name="m" external="true"/></BuildConfiguration></fmiBuildDescription>"#;
const BROKEN: &str = "#error not for this build\n";

/// `list` is what FMI 2's interface holds, and `None` makes it FMI 3. Later `files` replace earlier ones.
fn project(list: Option<&str>, files: &[(&str, &str)]) -> Project {
    let description = match list {
        Some(list) => format!(
            r#"<fmiModelDescription fmiVersion="2.0" modelName="ramp" guid="1"><CoSimulation modelIdentifier="ramp">{list}</CoSimulation>
            <ModelVariables><ScalarVariable name="y" valueReference="0" causality="output"><Real/></ScalarVariable></ModelVariables>
            </fmiModelDescription>"#
        ),
        None => r#"<fmiModelDescription fmiVersion="3.0" modelName="ramp" instantiationToken="1"><CoSimulation modelIdentifier="ramp"/>
            <ModelVariables><Float64 name="y" valueReference="0" causality="output"/></ModelVariables></fmiModelDescription>"#
            .into(),
    };
    let usual = [("fmi.c", if list.is_some() { FMI2 } else { FMI3 }), ("model.c", MODEL), ("include/ramp.h", HEADER)];
    let sources: std::collections::BTreeMap<_, _> = usual.iter().chain(files).copied().collect();
    let mut entries = vec![("modelDescription.xml".to_owned(), description.into_bytes(), 0o644)];
    entries.extend(sources.iter().map(|(name, text)| (format!("sources/{name}"), text.as_bytes().to_vec(), 0o644)));
    let project = Project::new();
    project.write("a.fmu", archive(&entries)).write("w.yaml", "time: {stop: 2, step: 1}\nmodules: {m: {fmu: b.fmu}}");
    project
}

fn described(from: &str, to: &str) -> Project {
    assert!(BUILD.contains(from));
    project(None, &[("buildDescription.xml", &BUILD.replace(from, to)), ("other.c", BROKEN), ("@options.c", "")])
}

fn compile(project: &Project, environment: &[(&str, &str)]) -> Ran {
    project.command("compile a.fmu -o b.fmu").envs(environment.iter().copied()).output().unwrap().into()
}

#[test]
#[cfg_attr(windows, ignore = "under Wine, the compiler is a stand-in for the probe")]
fn each_way_to_list_the_sources_gives_an_fmu_that_runs() {
    let list =
        r#"<SourceFiles><File name="./fmi.c"/><File name="model.c"/><File name="include/ramp.h"/></SourceFiles>"#;
    let all = "#define SLOPE 4\n#include \"fmi.c\"\n#include \"model.c\"\n";
    for (project, slope) in [
        (described("C99", "C11"), 3.0),
        (project(Some(list), &[("other.c", BROKEN), ("defines.def", "SLOPE=2")]), 2.0),
        (project(None, &[("other.c", BROKEN), ("all.c", all)]), 4.0),
        (project(Some(""), &[]), 1.0),
        (project(Some(""), &[("whole.c", all)]), 4.0),
    ] {
        compile(&project, &[]).exits(0).says(&["Wrote b.fmu, with binaries/"]);
        assert_eq!(table(&project, "")["m.y"], [0.0, slope, 2.0 * slope]);
    }
}

#[test]
#[cfg_attr(windows, ignore = "under Wine, the compiler is a stand-in for the probe")]
fn the_same_sources_give_the_same_bytes_and_the_users_options_count() {
    let project =
        project(Some(""), &[("include/ramp.h", &format!("{HEADER}static volatile const char *f = __FILE__;"))]);
    let build = |flags| {
        compile(&project, &[("CFLAGS", flags)]).exits(0);
        std::fs::read(project.path("b.fmu")).unwrap()
    };
    assert!(build("") == build(""));
    build("-DSLOPE=5");
    assert_eq!(table(&project, "")["m.y"], [0.0, 5.0, 10.0]);
    compile(&described("-Wall", "-fwrapv"), &[("CFLAGS", "-fwrapv")]).exits(0);
}

#[test]
#[cfg_attr(windows, ignore = "under Wine, the compiler is a stand-in for the probe")]
fn sources_that_do_not_build_are_named_with_the_compilers_words() {
    for (file, text, words) in [
        ("model.c", BROKEN, ["`sources/model.c` does not compile", "not for this build"]),
        ("model.c", "int other;", ["do not link", "ramp"]),
        ("fmi.c", "int other;", ["define no fmi2DoStep", "supplier"]),
    ] {
        let project = project(Some(""), &[(file, text)]);
        compile(&project, &[]).exits(2).says(&words).says(&["a.fmu"]);
        assert!(!project.path("b.fmu").exists());
    }
}

#[test]
fn a_missing_compiler_and_a_wrong_file_are_refused() {
    let project = project(Some(""), &[]);
    compile(&project, &[("CC", "no-such-cc")])
        .exits(2)
        .says(&["`no-such-cc` cannot be started", "install GCC or Clang"]);
    project.adioss("compile a.fmu -o ./a.fmu").exits(2).says(&["would be overwritten"]);
    project.adioss("compile example:motor-1.0 -o b.fmu").exits(2).says(&["no C sources"]);
}

#[test]
fn a_description_names_only_files_of_its_archive_and_harmless_options() {
    for (from, to, words) in [
        ("model.c", "../../model.c", "line 5: \"../../model.c\" points outside the archive"),
        ("model.c", "/model.c", "points outside"),
        ("model.c", "C:\\model.c", "points outside"),
        ("\"include\"", "\"../..\"", "points outside"),
        ("model.c", "gone.c", "\"sources/gone.c\", which the archive does not hold"),
        ("model.c", "@options.c", "would be read as a compiler option"),
        ("-Wall", "-fplugin=./x.so", "line 4: the compiler option `-fplugin=./x.so` is not passed on"),
        ("-Wall", "-Wl,-Map=x", "is not passed on"),
        ("-Wall", "@options", "is not passed on"),
        ("\"SLOPE\"", "\"A -o x\"", "is no definition of a macro"),
        ("\"m\"", "\":../x.a\"", "is no name of a library"),
        ("\"ramp\">", "\"ramp\" platform=\"other\">", "no build configuration for"),
    ] {
        // It is refused before a compiler is looked for.
        compile(&described(from, to), &[("CC", "no-such-cc")]).exits(2).says(&[words]);
    }
    let project = project(Some(r#"<SourceFiles><File name="..\..\x.c"/></SourceFiles>"#), &[]);
    compile(&project, &[]).exits(2).says(&["modelDescription.xml, line 1", "points outside"]);
}

#[test]
fn the_refusal_of_sources_alone_leads_here() {
    let project = project(Some(""), &[]);
    project.edit("w.yaml", "b.fmu", "a.fmu");
    project.adioss("run w.yaml").exits(2).says(&["only source code", "`adioss compile a.fmu -o built.fmu`"]);
}
