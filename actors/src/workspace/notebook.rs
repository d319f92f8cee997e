//! A Jupyter notebook as a script: its cells in order, without their outputs.
//!
//! Each cell is headed by a line such as `# %% cell 3`, and the lines of one that is not code are
//! comments. A line number in a notebook counts the lines of this script, so running the notebook
//! again changes none. The heading is what leads a reader to the place.

use serde::Deserialize;

use super::site;

/// How the line that heads a cell starts.
pub(crate) const HEADING: &str = "# %% cell ";

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Cell>,
}

#[derive(Deserialize)]
struct Cell {
    cell_type: String,
    source: Option<Text>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Text {
    Whole(String),
    Lines(Vec<String>),
}

pub(crate) fn is_notebook(path: &str) -> bool {
    site::extension(path) == "ipynb"
}

/// `None` if the text is no notebook, as in the middle of a merge.
pub(super) fn script(json: &str) -> Option<String> {
    let notebook: Notebook = serde_json::from_str(json).ok()?;
    let mut script = String::new();
    for (number, cell) in (1..).zip(notebook.cells) {
        let (label, margin) = match cell.cell_type.as_str() {
            "code" => ("", ""),
            "markdown" => (" [markdown]", "# "),
            _ => (" [raw]", "# "),
        };
        let text = match cell.source {
            Some(Text::Whole(text)) => text,
            Some(Text::Lines(lines)) => lines.concat(),
            None => String::new(),
        };
        script += &format!("{HEADING}{number}{label}\n");
        script.extend(text.lines().flat_map(|line| [margin, line, "\n"]));
    }
    Some(script)
}
