# Writes OUTPUT, which defines `embedded_file` over the text files in FILES.
set(source "#include \"io/console/embedded_files.hpp\"\n\n")
string(APPEND source "std::string_view berth::console::embedded_file(std::string_view name) {\n")
foreach(path IN LISTS FILES)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND source "  if (name == \"${name}\") return R\"embedded(${text})embedded\";\n")
endforeach()
file(WRITE ${OUTPUT} "${source}  return {};\n}\n")
