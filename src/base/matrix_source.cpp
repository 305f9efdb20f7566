#include "base/matrix_source.h"

#include <algorithm>
#include <memory>
#include <mutex>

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

MatrixSource rows_of(MatrixSource source, int first, int count) {
  return {count, source.columns,
          [read = std::move(source.read), first](int first_row, std::span<float> out) {
            read(first + first_row, out);
          }};
}

MatrixSource transformed(MatrixSource source, std::function<float(float)> change) {
  source.read = [read = std::move(source.read), change = std::move(change)](int first_row,
                                                                            std::span<float> out) {
    read(first_row, out);
    std::ranges::transform(out, out.begin(), std::cref(change));
  };
  return source;
}

MatrixSource derived(MatrixSource source, int rows, int columns,
                     std::function<std::vector<float>(const std::vector<float>&)> make) {
  struct Cache {
    std::mutex mutex;
    MatrixSource matrix;
  };
  return {rows, columns,
          [source = std::move(source), make = std::move(make), cache = std::make_shared<Cache>(),
           columns](int first_row, std::span<float> out) {
            const std::scoped_lock lock(cache->mutex);
            if (!cache->matrix.read) cache->matrix = matrix_of(make(source.read_all()), columns);
            cache->matrix.read(first_row, out);
          }};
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
