#include "base/matrix_source.h"

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/lazy.h"
#include "base/numbers.h"

namespace stillframe {
namespace {

struct RowOrigin {
  int part;
  int row;

  bool operator==(const RowOrigin&) const = default;
};

/// A matrix whose rows are taken from other matrices of one width.
struct Assembly {
  std::vector<MatrixSource> parts;
  std::function<RowOrigin(int row)> origin_of;

  /// Calls read(part, its first row, rows done so far, rows) for each run of consecutive rows.
  void for_each_run(int first_row, std::size_t values, const auto& read) const {
    const int rows = static_cast<int>(values / parts.front().columns);
    for (int done = 0; done < rows;) {
      const auto [part, row] = origin_of(first_row + done);
      int run = 1;
      while (done + run < rows && origin_of(first_row + done + run) == RowOrigin{part, row + run}) {
        ++run;
      }
      read(parts[part], row, done, run);
      done += run;
    }
  }
};

MatrixSource assemble(int rows, Assembly of) {
  const auto assembly = std::make_shared<const Assembly>(std::move(of));
  const MatrixSource& first = assembly->parts.at(0);
  const std::size_t columns = first.columns;
  MatrixSource whole{rows, first.columns, [=](int first_row, std::span<float> out) {
                       assembly->for_each_run(
                           first_row, out.size(), [&](auto& part, int row, int done, int run) {
                             part.read(row, out.subspan(done * columns, run * columns));
                           });
                     }};
  const auto is_alike = [&](const MatrixSource& part) { return have_like_grids(part, first); };
  if (!first.grid || !std::ranges::all_of(assembly->parts, is_alike)) return whole;

  const std::size_t groups = ceil_div(first.columns, first.grid->group_size);
  whole.grid = first.grid;
  whole.grid->read = [=](int first_row, auto levels, auto scales) {
    assembly->for_each_run(first_row, levels.size(), [&](auto& part, int row, int done, int run) {
      part.grid->read(row, levels.subspan(done * columns, run * columns),
                      scales.subspan(done * groups, run * groups));
    });
  };
  return whole;
}

}  // namespace

std::vector<float> MatrixSource::read_all() const {
  std::vector<float> values(static_cast<std::size_t>(rows) * columns);
  read(0, values);
  return values;
}

bool have_like_grids(const MatrixSource& a, const MatrixSource& b) {
  if (!a.grid || !b.grid) return !a.grid && !b.grid;
  return a.grid->group_size == b.grid->group_size && a.grid->order == b.grid->order;
}

MatrixSource stack(std::vector<MatrixSource> parts) {
  std::vector<int> starts{0};
  for (const MatrixSource& part : parts) {
    expect(part.columns == parts.front().columns, "stacked matrices of one width");
    starts.push_back(starts.back() + part.rows);
  }
  const auto origin_of = [starts](int row) {
    const auto part = std::ranges::upper_bound(starts, row) - starts.begin() - 1;
    return RowOrigin{static_cast<int>(part), row - starts[part]};
  };
  return assemble(starts.back(), {std::move(parts), origin_of});
}

MatrixSource rows_of(MatrixSource source, int first, int count) {
  return assemble(count, {{std::move(source)}, [=](int row) { return RowOrigin{0, first + row}; }});
}

MatrixSource select_rows(MatrixSource source, std::vector<int> rows) {
  const int count = static_cast<int>(rows.size());
  auto origin_of = [rows = std::move(rows)](int row) { return RowOrigin{0, rows[row]}; };
  return assemble(count, {{std::move(source)}, std::move(origin_of)});
}

MatrixSource permute_columns(MatrixSource source, std::vector<int> columns) {
  expect(std::ssize(columns) == source.columns, "each column once");
  if (source.grid) {
    std::vector<int> moved_to(source.columns);
    for (int i = 0; i < source.columns; ++i) moved_to[columns[i]] = i;
    std::vector<int>& order = source.grid->order;
    for (int& column : order) column = moved_to[column];
    if (order.empty()) order = std::move(moved_to);
  }
  source.read = [read = std::move(source.read), columns = std::move(columns)](
                    int first_row, std::span<float> out) {
    read(first_row, out);
    for (; !out.empty(); out = out.subspan(columns.size())) {
      const std::vector<float> row(out.begin(), out.begin() + std::ssize(columns));
      std::ranges::transform(columns, out.begin(), [&](int column) { return row[column]; });
    }
  };
  return source;
}

MatrixSource reshaped(MatrixSource source, int columns) {
  if (columns == source.columns) return source;
  const auto rows = static_cast<int>(std::int64_t{source.rows} * source.columns / columns);
  return derived(std::move(source), rows, columns, std::identity());
}

MatrixSource transformed(MatrixSource source, std::function<float(float)> change) {
  source.read = [read = std::move(source.read), change = std::move(change)](int first_row,
                                                                            std::span<float> out) {
    read(first_row, out);
    std::ranges::transform(out, out.begin(), std::cref(change));
  };
  source.grid.reset();
  return source;
}

MatrixSource derived(MatrixSource source, int rows, int columns,
                     std::function<std::vector<float>(const std::vector<float>&)> make) {
  const Lazy<MatrixSource> matrix([source = std::move(source), make = std::move(make), columns] {
    return matrix_of(make(source.read_all()), columns);
  });
  return {rows, columns,
          [=](int first_row, std::span<float> out) { matrix->read(first_row, out); }};
}

MatrixSource transposed(MatrixSource source) {
  const int old_rows = source.rows;
  const int old_columns = source.columns;
  return derived(std::move(source), old_columns, old_rows, [=](const std::vector<float>& values) {
    std::vector<float> result(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      result[i % old_columns * old_rows + i / old_columns] = values[i];
    }
    return result;
  });
}

MatrixSource matrix_of(std::vector<float> values, int columns) {
  const int rows = static_cast<int>(values.size() / columns);
  return {rows, columns, [values = std::move(values), columns](int row, std::span<float> out) {
            std::copy_n(&values[static_cast<std::size_t>(row) * columns], out.size(), out.begin());
          }};
}

}  // namespace stillframe
