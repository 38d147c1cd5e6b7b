cmake_minimum_required(VERSION 3.16)
project(soundloc_ros)

# --symlink-install searches the tree, and must not follow the link to the presets.
install(CODE "cmake_policy(SET CMP0009 NEW)")

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Doa.msg
  msg/DoaArray.msg
  msg/Spectra.msg
  srv/NoiseFile.srv
  DEPENDENCIES builtin_interfaces std_msgs
)

# CMake refuses to export an include folder that lies in the source tree, as NumPy's does in .work/.
set(bindings ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${bindings})
  get_property(includes TARGET ${bindings} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  list(FILTER includes EXCLUDE REGEX "/numpy/")
  set_property(TARGET ${bindings} PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${includes})
endif()

# rosidl has used this package's one ament_python_install_package, so the code goes in beside the messages.
ament_get_python_install_dir(python_dir)
install(DIRECTORY soundloc_ros DESTINATION "${python_dir}"
  PATTERN "*.pyc" EXCLUDE
  PATTERN "*.nbi" EXCLUDE
  PATTERN "*.nbc" EXCLUDE
  PATTERN "presets" EXCLUDE  # a link to config/arrays, which would dangle
)
install(CODE "set(package \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${python_dir}/soundloc_ros\")")
install(SCRIPT tools/drop_stale_kernels.cmake)
install(DIRECTORY config/arrays/ DESTINATION "${python_dir}/soundloc_ros/arrays/presets")
install(DIRECTORY config launch resource/demo DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

function(add_program name MODULE ARGUMENTS)
  configure_file(resource/executable.py.in programs/${name} @ONLY)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/programs/${name}" DESTINATION lib/${PROJECT_NAME})
endfunction()

foreach(node capture stft localizer counter markers separator)
  add_program(${node} soundloc_ros.nodes.main "'${node}'")
endforeach()
add_program(pipeline soundloc_ros.nodes.main "")
add_program(demo soundloc_ros.nodes.demo "")
add_program(soundloc soundloc_ros.cli.main "")
install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/programs/soundloc" DESTINATION bin)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Not from the source folder, whose soundloc_ros/ has no messages and would shadow the install.
  ament_add_pytest_test(tests test
    TIMEOUT 3600
    WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    ENV PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
  )
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
