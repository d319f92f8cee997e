//! The languages that have a grammar.

use super::Kind::{self, Class, Constant, Function, Implementation, Macro, Module, Type, Variable};
use crate::workspace::site;

/// The strings are the grammar's names for its nodes.
pub(super) struct Language {
    pub extensions: &'static [&'static str],
    pub grammar: fn() -> tree_sitter::Language,
    /// A variable whose value is a function counts as a function, and one in capitals as a constant.
    pub definitions: &'static [(&'static str, Kind)],
    /// Nodes that define a function if their value is one, and otherwise nothing.
    pub bindings: &'static [&'static str],
    /// Nodes that are part of the definition within them, as `export` is.
    pub wrappers: &'static [&'static str],
    /// Functions without a name.
    pub closures: &'static [&'static str],
}

pub(super) fn of(path: &str) -> Option<&'static Language> {
    let extension = site::extension(path);
    LANGUAGES.iter().find(|language| language.extensions.contains(&extension.as_str()))
}

const JAVASCRIPT: Language = Language {
    extensions: &["js", "jsx", "mjs", "cjs"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    // With TypeScript's.
    definitions: &[
        ("function_declaration", Function),
        ("generator_function_declaration", Function),
        ("function_signature", Function),
        ("method_definition", Function),
        ("method_signature", Function),
        ("abstract_method_signature", Function),
        ("class", Class),
        ("class_declaration", Class),
        ("abstract_class_declaration", Class),
        ("interface_declaration", Class),
        ("type_alias_declaration", Type),
        ("enum_declaration", Type),
        ("internal_module", Module),
        ("module", Module),
        ("variable_declarator", Variable),
        ("field_definition", Variable),
        ("public_field_definition", Variable),
    ],
    bindings: &["assignment_expression", "pair", "export_statement"],
    wrappers: &[
        "export_statement",
        "ambient_declaration",
        "expression_statement",
        "lexical_declaration",
        "variable_declaration",
    ],
    closures: &["arrow_function", "function_expression", "generator_function"],
};

static LANGUAGES: &[Language] = &[
    Language {
        extensions: &["rs"],
        grammar: || tree_sitter_rust::LANGUAGE.into(),
        definitions: &[
            ("function_item", Function),
            ("function_signature_item", Function),
            ("trait_item", Class),
            ("struct_item", Type),
            ("enum_item", Type),
            ("union_item", Type),
            ("type_item", Type),
            ("impl_item", Implementation),
            ("mod_item", Module),
            ("const_item", Constant),
            ("static_item", Constant),
            ("macro_definition", Macro),
        ],
        bindings: &[],
        wrappers: &[],
        closures: &["closure_expression"],
    },
    Language {
        extensions: &["py", "pyi", "ipynb"],
        grammar: || tree_sitter_python::LANGUAGE.into(),
        definitions: &[
            ("function_definition", Function),
            ("class_definition", Class),
            ("type_alias_statement", Type),
            ("assignment", Variable),
        ],
        bindings: &[],
        wrappers: &["decorated_definition", "expression_statement"],
        closures: &["lambda"],
    },
    JAVASCRIPT,
    Language {
        extensions: &["ts", "mts", "cts"],
        grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        ..JAVASCRIPT
    },
    Language {
        extensions: &["tsx"],
        grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
        ..JAVASCRIPT
    },
    Language {
        extensions: &["go"],
        grammar: || tree_sitter_go::LANGUAGE.into(),
        definitions: &[
            ("function_declaration", Function),
            ("method_declaration", Function),
            ("method_elem", Function),
            ("type_spec", Type),
            ("type_alias", Type),
            ("package_clause", Module),
            ("const_spec", Constant),
            ("var_spec", Variable),
        ],
        bindings: &[],
        wrappers: &["type_declaration", "const_declaration", "var_declaration"],
        closures: &["func_literal"],
    },
    #[cfg(feature = "extra-grammars")]
    Language {
        extensions: &["java"],
        grammar: || tree_sitter_java::LANGUAGE.into(),
        definitions: &[
            ("method_declaration", Function),
            ("constructor_declaration", Function),
            ("compact_constructor_declaration", Function),
            ("annotation_type_element_declaration", Function),
            ("class_declaration", Class),
            ("interface_declaration", Class),
            ("enum_declaration", Class),
            ("record_declaration", Class),
            ("annotation_type_declaration", Class),
            ("field_declaration", Variable),
            ("constant_declaration", Constant),
        ],
        bindings: &[],
        wrappers: &[],
        closures: &["lambda_expression"],
    },
    #[cfg(feature = "extra-grammars")]
    Language {
        extensions: &["c"],
        grammar: || tree_sitter_c::LANGUAGE.into(),
        definitions: &[
            ("function_definition", Function),
            ("struct_specifier", Type),
            ("union_specifier", Type),
            ("enum_specifier", Type),
            ("type_definition", Type),
            ("enumerator", Constant),
            ("preproc_def", Constant),
            ("preproc_function_def", Macro),
            ("declaration", Variable),
        ],
        bindings: &[],
        wrappers: &[],
        closures: &[],
    },
    #[cfg(feature = "extra-grammars")]
    Language {
        // A header may be either language, and this grammar reads both.
        extensions: &[
            "cc", "cpp", "cxx", "c++", "h", "hh", "hpp", "hxx", "h++", "ipp", "cu", "cuh",
        ],
        grammar: || tree_sitter_cpp::LANGUAGE.into(),
        definitions: &[
            ("function_definition", Function),
            ("class_specifier", Class),
            ("struct_specifier", Class),
            ("union_specifier", Type),
            ("enum_specifier", Type),
            ("type_definition", Type),
            ("alias_declaration", Type),
            ("concept_definition", Type),
            ("namespace_definition", Module),
            ("enumerator", Constant),
            ("preproc_def", Constant),
            ("preproc_function_def", Macro),
            ("declaration", Variable),
            ("field_declaration", Variable),
        ],
        bindings: &[],
        wrappers: &["template_declaration"],
        closures: &["lambda_expression"],
    },
    #[cfg(feature = "extra-grammars")]
    Language {
        extensions: &["cs"],
        grammar: || tree_sitter_c_sharp::LANGUAGE.into(),
        definitions: &[
            ("method_declaration", Function),
            ("constructor_declaration", Function),
            ("destructor_declaration", Function),
            ("operator_declaration", Function),
            ("local_function_statement", Function),
            ("property_declaration", Function),
            ("class_declaration", Class),
            ("struct_declaration", Class),
            ("interface_declaration", Class),
            ("record_declaration", Class),
            ("enum_declaration", Type),
            ("delegate_declaration", Type),
            ("namespace_declaration", Module),
            ("file_scoped_namespace_declaration", Module),
            ("variable_declarator", Variable),
        ],
        bindings: &[],
        wrappers: &["field_declaration", "variable_declaration"],
        closures: &["lambda_expression", "anonymous_method_expression"],
    },
    #[cfg(feature = "extra-grammars")]
    Language {
        extensions: &["rb", "rake", "gemspec"],
        grammar: || tree_sitter_ruby::LANGUAGE.into(),
        definitions: &[
            ("method", Function),
            ("singleton_method", Function),
            ("alias", Function),
            ("class", Class),
            ("module", Module),
            ("assignment", Variable),
        ],
        bindings: &[],
        wrappers: &[],
        closures: &["lambda", "block", "do_block"],
    },
    #[cfg(feature = "extra-grammars")]
    Language {
        extensions: &["php"],
        grammar: || tree_sitter_php::LANGUAGE_PHP.into(),
        definitions: &[
            ("function_definition", Function),
            ("method_declaration", Function),
            ("class_declaration", Class),
            ("interface_declaration", Class),
            ("trait_declaration", Class),
            ("enum_declaration", Class),
            ("namespace_definition", Module),
            ("const_element", Constant),
        ],
        bindings: &[],
        wrappers: &["const_declaration"],
        closures: &["anonymous_function", "arrow_function"],
    },
];
