//! The terminals of `%import common`.

pub(super) fn pattern(name: &str) -> Option<&'static str> {
    Some(match name {
        "DIGIT" => r"\d",
        "HEXDIGIT" => r"[\dA-Fa-f]",
        "INT" => r"\d+",
        "SIGNED_INT" => r"[+-]?\d+",
        "DECIMAL" => r"\d+\.\d*|\.\d+",
        "_EXP" => r"[eE][+-]?\d+",
        "FLOAT" => r"(\d+\.\d*|\.\d+)([eE][+-]?\d+)?|\d+[eE][+-]?\d+",
        "SIGNED_FLOAT" => r"[+-]?((\d+\.\d*|\.\d+)([eE][+-]?\d+)?|\d+[eE][+-]?\d+)",
        "NUMBER" => r"(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?",
        "SIGNED_NUMBER" => r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?",
        "ESCAPED_STRING" => r#""([^"\\]|\\.)*""#,
        "LCASE_LETTER" => "[a-z]",
        "UCASE_LETTER" => "[A-Z]",
        "LETTER" => "[A-Za-z]",
        "WORD" => "[A-Za-z]+",
        "CNAME" => r"[A-Za-z_]\w*",
        "WS_INLINE" => r"[ \t]+",
        "WS" => r"[ \t\f\r\n]+",
        "CR" => r"\r",
        "LF" => r"\n",
        "NEWLINE" => r"(\r?\n)+",
        "SH_COMMENT" => "#.*",
        "CPP_COMMENT" => "//.*",
        "SQL_COMMENT" => "--.*",
        "C_COMMENT" => r"/\*([^*]|\*+[^*/])*\*+/",
        _ => return None,
    })
}
