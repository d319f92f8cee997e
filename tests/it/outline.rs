use annal::{Frame, GenerateFrames, Options};

use crate::desk::*;

async fn outline(path: &str, source: &str) -> Frame {
    let desk = Desk::with(Options::default(), &[(path, source)]).await;
    desk.generate(path).await;
    desk.frames(path).await.remove(0)
}

/// The lines of `expected` may be indented by eight spaces.
async fn check(path: &str, source: &str, expected: &str) {
    assert_eq!(
        outline(path, source).await.content,
        expected.trim_start().replace("\n        ", "\n")
    );
    assert_eq!(
        outline(path, &format!("\u{feff}{}", source.replace('\n', "\r\n"))).await.content,
        outline(path, source).await.content
    );
}

#[tokio::test]
async fn rust() {
    let source = "//! # Title
//!
//! Orders,
//! and their lines.
//!
//! More detail.
use std::fmt; // Not about what follows.
pub const LIMIT: usize = 10;
mod plain;

// Not attached.

/// An order.
#[derive(Debug)]
pub struct Order<T> { lines: Vec<T> }
impl<T> Order<T> {
    /// Adds a line.
    ///
    /// # Panics
    pub async fn add(
        &mut self,
        line: T,
    ) -> bool { fn hidden() {} true }
}
pub trait Priced { fn price(&self) -> u64; }
macro_rules! order {
    () => {};
}";
    let expected = "
        Orders, and their lines.
        pub const LIMIT: usize
        pub struct Order<T> — An order.
        impl<T> Order<T>
          pub async fn add(&mut self, line: T) -> bool — Adds a line.
        pub trait Priced
          fn price(&self) -> u64
        macro_rules! order";
    check("a.rs", source, expected).await;
}

#[tokio::test]
async fn python() {
    let source = r#"#!/usr/bin/env python
"""Orders."""
import os

@dataclass
class Order(Base):
    """An order.

    More detail.
    """

    @property
    def total(self) -> int:
        '''The sum.'''
        return 0

    def empty(self):  # noqa
        pass

# Loads one.
async def load(id: int, *, fresh=False):
    def hidden(): pass
"#;
    let expected = "
        Orders.
        class Order(Base) — An order.
          def total(self) -> int — The sum.
          def empty(self)
        async def load(id: int, *, fresh=False) — Loads one.";
    check("a.py", source, expected).await;
}

#[tokio::test]
async fn javascript() {
    let source = "import x from 'x';
/**
 * Loads an order.
 * @param id its id
 */
export async function load(id) { return 1; }
const limit = 10;
export const total = (order) => order.sum;
export default class Order extends Base {
  // Adds a line.
  add(line) {}
}
module.exports.save = function (order) {};";
    let expected = "
        export async function load(id) — Loads an order.
        export const total = (order) =>
        export default class Order extends Base
          add(line) — Adds a line.
        module.exports.save = function (order)";
    check("a.js", source, expected).await;
}

#[tokio::test]
async fn typescript() {
    let source = "/** An order. */
export interface Order { id: string; total(): number; }
export type Id = string | number;
enum State { Open }
export abstract class Shop<T> {
  @logged
  private async find(id: Id): Promise<T> { return null; }
  abstract close(): void;
}
namespace Util { export function id(): Id { return 1; } }";
    let expected = "
        export interface Order — An order.
          total(): number
        export type Id = string | number
        enum State
        export abstract class Shop<T>
          private async find(id: Id): Promise<T>
          abstract close(): void
        namespace Util
          export function id(): Id";
    check("a.ts", source, expected).await;
    check(
        "a.tsx",
        "export const Row = (p: Props) => <li>{p.id}</li>;",
        "export const Row = (p: Props) =>",
    )
    .await;
}

#[tokio::test]
async fn go() {
    let source = "// Copyright.

// Package shop sells.
package shop

// Order is an order.
type Order struct {
	ID string
}

type (
	// ID names one.
	ID string
	Count int
)

// Total adds up.
func (o *Order) Total() (int, error) { return 0, nil }
func New() *Order { return nil }
";
    let expected = "
        package shop — Package shop sells.
        type Order struct — Order is an order.
        ID string — ID names one.
        Count int
        func (o *Order) Total() (int, error) — Total adds up.
        func New() *Order";
    check("a.go", source, expected).await;
}

#[tokio::test]
async fn java() {
    let source = "/* Copyright 2020 Shop. */
package shop;

/** Bills orders. */
@Service
public class Billing extends Base {
    static final int LIMIT = 10;
    private int count;

    /**
     * Pays back.
     * @param id the order
     */
    @Override
    public void refund(long id) { int local = 1; }

    enum State { OPEN; boolean isOpen() { return true; } }
}";
    let expected = "
        public class Billing extends Base — Bills orders.
          static final int LIMIT
          public void refund(long id) — Pays back.
          enum State
            boolean isOpen()";
    check("Billing.java", source, expected).await;
}

#[tokio::test]
async fn c_and_cpp() {
    let source = "// SPDX-License-Identifier: MIT
#define LIMIT 10
#define TWICE(x) (2 * (x))
typedef struct {
    int id;
} order;
/* Frees it. */
void drop(struct order *it);
static char *name(int id) { return 0; }
";
    let expected = "
        #define LIMIT
        #define TWICE(x)
        typedef struct … order
        void drop(struct order *it) — Frees it.
        static char *name(int id)";
    check("a.c", source, expected).await;
    let source = "#ifndef SHOP_H
#define SHOP_H
namespace shop {
/// An order.
template <class T>
class Order : public Base {
 public:
  /// Adds a line.
  void add(const T& line);
  int total() const { return 0; }
 private:
  int count;
};
}
#endif
";
    let expected = "
        namespace shop
          template <class T> class Order : public Base — An order.
            void add(const T& line) — Adds a line.
            int total() const";
    check("a.h", source, expected).await;
}

#[tokio::test]
async fn c_sharp() {
    let source = "namespace Shop {
    /// <summary>
    /// An order.
    /// </summary>
    [Serializable]
    public class Order {
        public const int Limit = 10;
        private int count = 0;
        public int Total { get; set; }
        public bool Add(Line line) => true;
    }
}";
    let expected = "
        namespace Shop
          public class Order — An order.
            public const int Limit
            public int Total
            public bool Add(Line line)";
    check("a.cs", source, expected).await;
}

#[tokio::test]
async fn ruby() {
    let source = "module Shop
  # An order.
  class Order < Base
    LIMIT = 10
    # Adds a line.
    def add(line)
      count = 1
    end

    def self.none
    end
  end
end
";
    let expected = "
        module Shop
          class Order < Base — An order.
            LIMIT
            def add(line) — Adds a line.
            def self.none";
    check("a.rb", source, expected).await;
}

#[tokio::test]
async fn php() {
    let source = "<?php
namespace Shop;

/** An order. */
#[Entity]
final class Order {
    public const LIMIT = 10;
    public function add(Line $line): void {}
}
function load(int $id) {}
";
    let expected = "
        namespace Shop
        final class Order — An order.
          public const LIMIT
          public function add(Line $line): void
        function load(int $id)";
    check("a.php", source, expected).await;
}

#[tokio::test]
async fn a_notebook_is_outlined_by_its_cells() {
    let source = r##"{"cells": [
        {"cell_type": "markdown", "source": ["# Churn\n", "Who leaves."]},
        {"cell_type": "code", "source": "!pip install (", "outputs": []},
        {"cell_type": "code", "source": ["def model(rows):\n", "    pass"],
         "outputs": [{"data": {"image/png": "iVBOR"}}]}]}"##;
    let expected = "
        cell 1 [markdown] — Churn
        cell 2 — !pip install (
        cell 3
          def model(rows)";
    check("a.ipynb", source, expected).await;
    check("merged.ipynb", "<<<<<<< HEAD\n{", "<<<<<<< HEAD\n{").await;
}

#[tokio::test]
async fn a_licence_header_is_no_outline() {
    check("a.kt", "/*\n * Copyright 2020 Shop\n *\n * Terms.\n */\nfun pay()", "fun pay()").await;
    check("a.sh", "#!/bin/sh\n# Copyright Shop\n#\n# Terms.\n\n# Pays.\npay", "# Pays.\npay").await;
    check("a.xml", "<?xml?>\n<!-- Licensed under terms\n-->\n<shop/>", "<shop/>").await;
    check("a.py", "'''Copyright 2020 Shop.'''\ndef pay(): pass", "def pay()").await;
    check("a.lua", "-- Pays.\npay()", "-- Pays.\npay()").await;
    check("LICENSE", "Copyright 2020 Shop\nTerms.", "Copyright 2020 Shop\nTerms.").await;
}

#[tokio::test]
async fn markdown() {
    let source = "---\ntitle: x\n---\n# Shop\n\nIt sells\n`things`.\n\nMore.\n\n```sh\n# not a heading\n```\n\nSetting *up*\n---\n\nText.";
    check("README.MD", source, "# Shop\nIt sells things.\n## Setting up").await;
}

#[tokio::test]
async fn other_text_gives_its_opening_lines() {
    let numbers = |count| (0..count).map(|n: u32| n.to_string()).collect::<Vec<_>>().join("\n");
    check("a.txt", &format!("\n\n{}", numbers(30)), &numbers(12)).await;
    check("script.py", "print('no declarations')", "print('no declarations')").await;
    check("broken.rs", "}}} ((( ", "}}} (((").await;
    check("empty", "", "(empty)").await;
    check("wide.txt", &"数".repeat(500), &("数".repeat(320) + "…")).await;
}

#[tokio::test]
async fn a_huge_or_deeply_nested_file_gives_a_bounded_outline() {
    let frame = outline("many.rs", &"fn again() {}\n".repeat(100_000)).await;
    assert_eq!(
        (frame.content.lines().count(), frame.input_cut, frame.output_cut),
        (400, true, true)
    );
    assert_eq!(
        (&*frame.writer, &*frame.frame_type, frame.usage),
        ("outline", "context-outline", None)
    );
    let nested = outline("deep.rs", &("mod m {".repeat(5000) + &"}".repeat(5000))).await;
    assert_eq!(nested.content.lines().count(), 5);
}

#[tokio::test]
async fn a_folder_lists_its_children_with_their_first_lines() {
    let files = [
        ("src/a.rs", "//! Orders.\nfn a() {}"),
        ("src/db/b.txt", "Tables\nMore"),
        ("src/c.bin", "\0"),
    ];
    let desk = Desk::with(Options::default(), &files).await;
    desk.generate_frames(GenerateFrames::default()).await.unwrap();
    assert_eq!(
        desk.frames("src").await[0].content,
        "Folder with a.rs, db/\na.rs: Orders.\ndb/: Folder with b.txt"
    );
}
