#pragma once

#include "format/text/cell_values.h"
#include "input/cell_block.h"
#include "input/cell_spellings.h"

namespace lochan {

/// How a column's cells are read.
struct ColumnReading {
  DataType type;
  Conventions conventions;
  /// Describes the first cell that kept the column from being read as its target type, or as the type that it
  /// seems to have. Empty if there is none.
  std::string problem;
};

/// Looks at every cell of a column to find the type and the conventions that fit them all.
class ColumnProfile {
 public:
  /// `target` is the type of the table column that the cells will be inserted into, if that is known. With
  /// `exactly`, a text target is read as text; without, it may be read as a type whose values turn back into
  /// the same text.
  ColumnProfile(std::optional<DataType> target, bool exactly, Conventions given, bool is_json);

  void Add(const CellBlock& block, std::size_t position);
  /// Adds what a profile like this one found in the cells that follow. `line_shift` corrects its lines.
  void Add(const ColumnProfile& later, std::int64_t line_shift);

  bool has_values() const { return values_ > 0; }
  /// Cells such as `NA`, which are null unless the column is text.
  std::int64_t null_words() const { return null_words_; }
  /// Whether it has arrays or objects, and no target to say what they are.
  bool has_unknown_nesting() const { return unknown_nesting_; }

  /// If this column fits only one decimal mark or date order, sets that in `known`, unless it is set already.
  void AddEvidence(Conventions& known) const;

  /// Chooses the type and the conventions. `known` decides where the column's own cells are ambiguous. `name`
  /// is for the message.
  ColumnReading Decide(Conventions known, std::string_view name) const;

  const CellSpellings& spellings() const { return spellings_; }

 private:
  /// A cell to quote in a message.
  struct ExampleCell {
    std::string text;
    std::int64_t line;
  };

  /// A type under one convention.
  struct Variant {
    Conventions conventions;
    std::optional<ExampleCell> misfit;
    std::int64_t fitted = 0;
    std::int64_t misfits = 0;
    // For numbers only.
    std::optional<ExampleCell> beyond_target;
    int whole_digits = 0;
    int scale = 0;
    bool has_fraction = false;
    bool has_exponent = false;
    bool beyond_int64 = false;
    bool beyond_double = false;
    bool has_formatting = false;
  };

  /// A type under each convention that it could have.
  struct Candidate {
    DataType type;
    std::vector<Variant> variants;
    std::optional<ExampleCell> ambiguous;
  };

  /// The variants that a cell fitted, and those that it did not, with a bit for each.
  struct Outcome {
    std::uint16_t fits = 0;
    std::uint16_t misfits = 0;
  };

  /// Cells of one shape, such as three digits, a point and two more, tell the same about their column. So
  /// only the first is examined, and the others are counted.
  struct Shape {
    std::uint32_t code = 0;   ///< 0 in a free slot.
    std::uint32_t count = 0;  ///< The cells that the variants have not yet counted.
    Outcome outcome;
  };

  Outcome Examine(const JsonNode& cell, std::int64_t line);
  std::uint32_t ShapeOf(const Cell& cell, const PlainCell& plain) const;
  Shape* SlotOf(std::uint32_t code);
  void CountShapes();
  bool IsGivenUp(const Variant& variant) const;
  bool IsSettledAsText() const;
  void AddCandidate(const DataType& type, Conventions given);
  bool IsPlausible(const Candidate& candidate, const JsonNode& cell, std::string_view text) const;
  std::optional<Value> Read(const Candidate& candidate, Variant& variant, const JsonNode& cell,
                            std::int64_t line) const;
  std::optional<DataType> NumberType(const Variant& variant) const;
  const Candidate* FindNearMiss(const Variant*& variant) const;

  std::optional<DataType> target_;
  bool is_json_;
  bool guessing_;
  std::vector<Candidate> candidates_;
  std::int64_t values_ = 0;
  std::int64_t null_words_ = 0;
  bool unknown_nesting_ = false;
  CellSpellings spellings_;
  std::vector<Shape> shapes_;      ///< A hash table.
  std::vector<Shape*> uncounted_;  ///< Empty between calls.
  /// The most digits of a number whose shape alone decides whether it fits the target.
  int safe_digits_ = 0;
};

}  // namespace lochan
