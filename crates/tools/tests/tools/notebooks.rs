use serde_json::json;

use crate::Project;

/// As Jupyter saves it.
fn notebook(first_cell: &str) -> String {
    let picture = "iVBORw0KGgo".repeat(5_000);
    format!(
        r#"{{
 "cells": [
  {{
   "cell_type": "code",
   "outputs": [{{"data": {{"image/png": "{picture}", "text/plain": ["<Figure>"]}}}}, {{"text": ["done\n"]}}],
   "source": [
    {first_cell}
   ]
  }},
  {{"cell_type": "markdown", "source": "Last x"}}
 ],
 "nbformat": 4
}}
"#
    )
}

const BEFORE: &str = r#""x = 1\n",
    "plot(\"a\")""#;
const AFTER: &str = r#""x = 2\n",
    "y = 3\n",
    "plot(\"b\")""#;

#[test]
fn a_notebook_is_read_and_searched_as_its_cells() {
    let project =
        Project::new(&[("n.ipynb", &notebook(BEFORE)), ("broken.ipynb", "{\"cells\": [")]);
    let cells = "1|# %% cell 1, code\n2|x = 1\n3|plot(\"a\")\n4|# output: [image/png]\n\
                 5|# output: done\n6|# %% cell 2, markdown\n7|Last x";
    assert_eq!(project.tools.preload("n.ipynb").unwrap().split_once('\n').unwrap().1, cells);
    let found = project.call("grep", json!({"pattern": "plot|iVBOR"}));
    assert_eq!(found.unwrap(), "n.ipynb\n3|plot(\"a\")");
    assert!(project.tools.preload("broken.ipynb").unwrap().ends_with("1|{\"cells\": ["));
}

#[test]
fn an_edit_changes_one_cells_source_and_no_other_byte() {
    let project = Project::new(&[("n.ipynb", &notebook(BEFORE))]);
    let edit = |search: &str, replace: &str| {
        project.call("edit_file", json!({"path": "n.ipynb", "search": search, "replace": replace}))
    };
    assert!(edit("x", "y").unwrap_err().contains("(lines 2, 7)"));
    assert!(edit("plot(\"z\")", "").unwrap_err().contains("3|plot(\"a\")"));
    assert!(edit("\"nbformat\": 4", "nbformat").unwrap_err().contains("no valid notebook"));
    assert!(edit("x = 1\nplot(\"a\")", "x = 2\ny = 3\nplot(\"b\")").unwrap().contains("3|y = 3"));
    assert!(project.text("n.ipynb") == notebook(AFTER));

    project.tools.preload("n.ipynb").unwrap();
    let rewrite = json!({"path": "n.ipynb", "content": {"cells": []}});
    assert!(project.call("write_file", rewrite).unwrap_err().contains("not shown"));
}

#[test]
fn the_other_lines_of_an_edited_cell_keep_their_spelling() {
    let cell = |value| notebook(&format!("\"# caf\\u00e9\\n\",\r\n\t\"y = {value}\""));
    let project = Project::new(&[("n.ipynb", &cell(1))]);
    let edit = json!({"path": "n.ipynb", "search": "# café\ny = 1", "replace": "# café\ny = 2"});
    project.call("edit_file", edit).unwrap();
    assert!(project.text("n.ipynb") == cell(2));
}
