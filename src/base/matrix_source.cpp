#include "base/matrix_source.h"

#include <algorithm>

#include "base/error.h"

namespace stillframe {

std::vector<float> MatrixSource::read_all() const {
  std::vector<float> values(static_cast<std::size_t>(rows) * columns);
  read(0, values);
  return values;
}

MatrixSource stack(std::vector<MatrixSource> parts) {
  MatrixSource whole{.columns = parts.at(0).columns, .read = {}};
  for (const MatrixSource& part : parts) {
    expect(part.columns == whole.columns, "stacked matrices of one width");
    whole.rows += part.rows;
  }
  whole.read = [parts = std::move(parts)](int row, std::span<float> out) {
    for (const MatrixSource& part : parts) {
      if (row < part.rows && !out.empty()) {
        const auto count = std::min<std::size_t>(
            out.size(), static_cast<std::size_t>(part.rows - row) * part.columns);
        part.read(row, out.first(count));
        out = out.subspan(count);
      }
      row = std::max(0, row - part.rows);
    }
  };
  return whole;
}

MatrixSource matrix_of(std::vector<float> values, int columns) {
  const int rows = static_cast<int>(values.size() / columns);
  return {rows, columns, [values = std::move(values), columns](int row, std::span<float> out) {
            std::copy_n(&values[static_cast<std::size_t>(row) * columns], out.size(), out.begin());
          }};
}

}  // namespace stillframe
