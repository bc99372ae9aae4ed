//! The variables that a method may use, and their edge values.

use fastrand::Rng;
use sqlc::arrow_array::RecordBatch;

use crate::support::session;

pub struct Column {
    pub name: &'static str,
    sql: &'static str,
    /// The variable's type.
    pub java: &'static str,
    /// The method of `Helpers` that makes the variable of what SQL passes, if any.
    conversion: &'static str,
    /// Separated by `|`.
    values: &'static str,
}

const SMALL: &str = "-1|0|0|1|1|2|2|3|4|5|7|10|16|37";
const INTS: &str = "0|1|-1|2|3|7|-7|31|32|33|63|64|127|128|-128|-129|255|1000|65535|65536|128512|1114112|46341|\
    123456789|2147483647|-2147483648|-2147483647";
const LONGS: &str = "0|1|-1|2|-3|64|127|128|1000000|2147483648|-2147483649|4294967295|3037000500|9007199254740993|\
    1234567890123456789|9223372036854775807|-9223372036854775808";
const FLOATS: &str = "0.0|-0.0|1.0|-1.0|0.5|-2.5|0.1|0.49999997|8388609|1e7|1.0e-3|3e9|1e19|3.4028235e38|1.4e-45|NaN|\
    Infinity|-Infinity";
const DOUBLES: &str = "0.0|-0.0|1.0|-1.0|2.0|0.5|-0.5|1.5|2.5|-2.5|0.1|0.125|1.005|-0.004|2e-3|99.995|1234567.891|\
    0.49999999999999994|3.141592653589793|710|1e7|2147483647.5|4503599627370497|1e19|2e23|1.7976931348623157e308|\
    4.9e-324|NaN|Infinity|-Infinity";
/// `Helpers.halved` turns U+E000 and U+E001 into the halves of an emoji.
const TEXTS: &str = "NULL||a|A|b|ab|abc|aXbXc|Hello, World|  padded\t|a,b,,c,,|,a|13812345678|x1y22z333|null|\
    line\nbreak|$1|\\|é|ÿµ|Straße|İıſ|ΟΔΟΣ Σ|ǅŉ\u{2c2f}|中|中文字符|\u{3000}你好，世界\u{3000}|😀|😁|a😀b|😀😀中|𐐀𐐨|\u{e000}|\u{e001}|\
    a\u{e000}|\u{e001}b|\u{e001}\u{e000}|\u{ffff}|The quick brown fox jumps over the lazy dog, and then over a cat, 42 times|\
    one,two,three,four,five,six,seven,eight,nine,ten,eleven,twelve,|,two,three,four,five,six,seven,eight,nine,ten,eleven,twelve,plus|\
    to be,or not to be,that is the question,whether it is nobler in the mind to suffer the slings and arrows of outrageous fortune,o|\
    to be,or not to be,that is the question,whether it is nobler in the mind to suffer the slings and arrows of outrageous fortune,or to|\
    很长的一段中文，用来超过不建索引的长度😀，其中还有 ASCII 和 123，以及\u{e000}半个字符。";
const NUMERALS: &str = "NULL||-|+|0|-0|+7|007|12|-128|128|32768|2147483647|2147483648|-2147483648|4294967295|\
    9223372036854775807|-9223372036854775808|9223372036854775808|ff|Zz|0x1F|#1f|1.5|-.5|5.|.|1.2.3|1e3|1E-400|1e|1e+|e5|\
    1e99999999999|1.5f|2d|0x1p3|NaN|-Infinity| 1|1 |1_000|１２|٣|中|true|TRUE|1-2-3-4-5|1-2-x-4-5|1--3-4-5|\
    123e4567-e89b-12d3-a456-426614174000|123e4567-e89b-12d3-a456-4266141740000";
const PATTERNS: &str = concat!(
    r"NULL||,|\.|.|a|\s+|\d+|\w*|[a-c]|[^a]|(a)(b)?|(.)\1|(?<=a).|.(?=b)|^|$|(?i)A|\p{L}+|中|😀|[\u4e00-\u9fa5]+|",
    r"(?<word>[a-z]+)|x*?|(|[a|*|\"
);
const UNITS: &str = "0|9|28|32|44|48|57|65|90|97|98|122|127|160|181|223|255|304|305|453|931|1635|8544|8551|12288|19968|\
    20013|55357|56832|65313|65535";
const DECIMALS: &str = "0|0.00|0E+3|1|-1|2|3|10|1.0|0.5|-0.5|2.5|1.005|-1.995|100|1E+3|1E-7|0.000001|123456.789|\
    2147483648|9223372036854775807|-9223372036854775809|99999999999999999999.99999999999999999999";
const AMOUNTS: &str = "0|0.01|-0.01|0.5|-0.5|1|1.5|2.5|-2.55|3|100|12345.67|99999999.99|-99999999.99";
const WIDE: &str = "0|0.000001|-0.5|1|3|-7.000005|0.125|999999999999999999999999.999999|-123456789012345678.9";

const fn column(name: &'static str, sql: &'static str, java: &'static str, values: &'static str) -> Column {
    Column { name, sql, java, conversion: "", values }
}

pub const COLUMNS: [Column; 22] = [
    column("k", "INT", "int", SMALL),
    column("o", "INT", "int", SMALL),
    column("i", "INT", "int", INTS),
    column("j", "INT", "int", INTS),
    column("l", "BIGINT", "long", LONGS),
    column("m", "BIGINT", "long", LONGS),
    column("f", "FLOAT", "float", FLOATS),
    column("g", "FLOAT", "float", FLOATS),
    column("d", "DOUBLE", "double", DOUBLES),
    column("e", "DOUBLE", "double", DOUBLES),
    column("z", "BOOLEAN", "boolean", "true|false"),
    Column { conversion: "unit", ..column("c", "INT", "char", UNITS) },
    column("s", "STRING", "String", TEXTS),
    column("t", "STRING", "String", TEXTS),
    Column { conversion: "halved", ..column("u", "STRING", "String", TEXTS) },
    Column { conversion: "halved", ..column("v", "STRING", "String", TEXTS) },
    column("n", "STRING", "String", NUMERALS),
    column("r", "STRING", "String", PATTERNS),
    Column { conversion: "decimal", ..column("p", "STRING", "BigDecimal", DECIMALS) },
    Column { conversion: "decimal", ..column("q", "STRING", "BigDecimal", DECIMALS) },
    column("x", "DECIMAL(10, 2)", "BigDecimal", AMOUNTS),
    column("y", "DECIMAL(30, 6)", "BigDecimal", WIDE),
];

impl Column {
    /// As `eval` declares it.
    pub fn parameter(&self) -> String {
        match self.sql {
            "INT" => format!("int {}", self.name),
            "STRING" => format!("String {}", self.name),
            sql if sql.starts_with("DECIMAL") => format!("@DataTypeHint(\"{sql}\") BigDecimal {}", self.name),
            _ => format!("{} {}", self.java, self.name),
        }
    }

    /// As `eval` passes it on.
    pub fn argument(&self) -> String {
        format!("{}({})", self.conversion, self.name)
    }

    fn literal(&self, value: &str) -> String {
        if value == "NULL" { format!("CAST(NULL AS {})", self.sql) } else { format!("CAST('{value}' AS {})", self.sql) }
    }
}

pub struct Table {
    pub batch: RecordBatch,
    rows: Vec<[&'static str; COLUMNS.len()]>,
}

impl Table {
    pub fn new(rng: &mut Rng, count: usize) -> Self {
        let mut draw = |column: Column| rng.choice(column.values.split('|').collect::<Vec<_>>()).unwrap();
        let rows: Vec<_> = (0..count).map(|_| COLUMNS.map(&mut draw)).collect();
        let spelled = rows.iter().map(|row| {
            let cells: Vec<_> = COLUMNS.iter().zip(row).map(|(column, value)| column.literal(value)).collect();
            format!("({})", cells.join(", "))
        });
        let (spelled, names) = (spelled.collect::<Vec<_>>().join(", "), COLUMNS.map(|column| column.name).join(", "));
        let batches = session().execute(&format!("SELECT * FROM (VALUES {spelled}) AS v({names})")).unwrap();
        Self { batch: batches.into_iter().next().unwrap(), rows }
    }

    /// The rows in which `s` and `t` are ASCII.
    pub fn ascii_rows(&self) -> Vec<usize> {
        let is_plain = |(column, value): (&Column, &str)| value.is_ascii() || !["s", "t"].contains(&column.name);
        (0..self.rows.len()).filter(|&row| COLUMNS.iter().zip(self.rows[row]).all(is_plain)).collect()
    }

    pub fn literal(&self, row: usize, column: usize) -> String {
        COLUMNS[column].literal(self.rows[row][column])
    }

    pub fn describe(&self, row: usize, columns: &[usize]) -> String {
        let cells = columns.iter().map(|&column| format!("{} = {:?}", COLUMNS[column].name, self.rows[row][column]));
        cells.collect::<Vec<_>>().join(", ")
    }

    /// The names and then the rows, as `Reference.java` reads them.
    pub fn for_java(&self) -> String {
        let names = COLUMNS.map(|column| column.name);
        [&names].into_iter().chain(&self.rows).map(|row| row.join("|")).collect::<Vec<_>>().join("\0")
    }
}
