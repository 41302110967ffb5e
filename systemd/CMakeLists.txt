# What is installed.

set(name ${PROJECT_NAME})
set(made ${CMAKE_CURRENT_BINARY_DIR})
set(here ${CMAKE_CURRENT_SOURCE_DIR})

file(READ sandbox.conf sandbox)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sandbox.conf write-units)
foreach(unit ${name}.service ${name}-wait-online.service ${name}-inhibit.path
             ${name}-inhibit.service ${name}-tend.service ${name}-tend.timer
             ${name}-notify.path ${name}-notify.service)
  configure_file(${unit}.in templates/${unit} @ONLY)
endforeach()
if(GCIPU_PORTABLE)
  # The package writes the units when it is installed, for the systemd that it finds.
  install(DIRECTORY ${made}/templates/ DESTINATION share/${name}/unit-templates)
  install(PROGRAMS write-units DESTINATION libexec/${name})
else()
  # No system that has our libraries has an older systemd.
  file(MAKE_DIRECTORY ${made}/units)
  execute_process(COMMAND ${here}/write-units 247 ${made}/templates ${made}/units
                  COMMAND_ERROR_IS_FATAL ANY)
  install(DIRECTORY ${made}/units/ DESTINATION lib/systemd/system)
  install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME ${name}.conf)
endif()

# Installs what a command prints as `path`.
function(install_output path source)
  cmake_path(GET path FILENAME file)
  cmake_path(GET path PARENT_PATH folder)
  add_custom_command(OUTPUT ${file}.made COMMAND ${ARGN} > ${file}.made DEPENDS ${source})
  add_custom_target(make-${file} ALL DEPENDS ${file}.made)
  add_dependencies(installed-files make-${file})
  install(FILES ${made}/${file}.made DESTINATION share/${folder} RENAME ${file})
endfunction()

add_custom_target(installed-files)
add_dependencies(installed-files programs)
foreach(page gcctl.1 rack_tool.1 direct-attach-setup.8)
  cmake_path(GET page STEM tool)
  string(REGEX MATCH "[0-9]$" section ${page})
  configure_file(${page}.in ${page} @ONLY)
  install_output(man/man${section}/${page}.gz "write-reference;${made}/${page}"
                 write-reference ${tool} man < ${page} | gzip -9n)
  install_output(bash-completion/completions/${tool} write-reference write-reference ${tool} bash)
  install_output(zsh/vendor-completions/_${tool} write-reference write-reference ${tool} zsh)
endforeach()
install_output(man/man8/gc-ipu-networkd.8.gz gc-ipu-networkd.8 gzip -9nc ${here}/gc-ipu-networkd.8)
set(changelog ${PROJECT_SOURCE_DIR}/packaging/changelog)
install_output(doc/${name}/changelog.gz ${changelog} gzip -9nc ${changelog})

install(TARGETS gcctl rack_tool DESTINATION bin)
install(TARGETS gcctl-doctor ssh-helper DESTINATION libexec/${name})
install(PROGRAMS ../ctl/machines/release/launcher.py DESTINATION libexec/${name} RENAME release-launcher)
install(TARGETS direct-attach-setup gc-ipu-networkd DESTINATION sbin)
install(FILES io.gcipu.Network1.conf DESTINATION share/dbus-1/system.d)
set(scripts "/((notify|slurm)/[a-z-]+|kubernetes/check|ansible/inventory)$")
install(DIRECTORY ../conf/ DESTINATION share/${name} REGEX ${scripts} PERMISSIONS OWNER_READ
        OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
# It takes Node to build the page, so it is installed only if `./dev package` has built it.
set(GCIPU_WEB_PAGE ${PROJECT_SOURCE_DIR}/build/web CACHE PATH "The built Cockpit page")
install(DIRECTORY ${GCIPU_WEB_PAGE}/ DESTINATION share/cockpit/${name} OPTIONAL)
install(DIRECTORY ../docs DESTINATION share/doc/${name})
install(FILES ../README.md ../CHANGELOG.md ../packaging/copyright DESTINATION share/doc/${name})
