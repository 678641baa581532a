# What `cmake --install` installs, and the packages that CPack makes of it.
include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR})
set(generated ${PROJECT_BINARY_DIR}/cmd)

install(TARGETS tailrace)
install(FILES ${generated}/tailrace.man DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 RENAME tailrace.1)
install(FILES ${generated}/tailrace.bash DESTINATION ${data}/bash-completion/completions RENAME tailrace)
install(FILES ${generated}/tailrace.fish DESTINATION ${data}/fish/vendor_completions.d)
# Debian's zsh looks in one folder under /usr, and in another under /usr/local.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES \"/usr$\")
    set(folder vendor-completions)
  endif()
  file(INSTALL [[${generated}/tailrace.zsh]] DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${data}/zsh/\${folder}\"
       RENAME _tailrace)")

install(DIRECTORY ../schemas DESTINATION ${data}/tailrace)
install(FILES tailrace.toml helm/alerts.yml DESTINATION ${data}/tailrace)
install(DIRECTORY ../docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME tailrace.conf)

function(install_unit unit name description)
  configure_file(tailrace.service.in ${unit} @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${unit} DESTINATION lib/systemd/system)
endfunction()
install_unit(tailrace.service tailrace "tailrace")
install_unit(tailrace@.service %i "tailrace for %i")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME tailrace-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The tailrace project")
set(CPACK_PACKAGE_DESCRIPTION "tailrace follows MySQL, MariaDB or PostgreSQL, and keeps Elasticsearch or
OpenSearch indices equal to what its rules make of the tables.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd, tzdata")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
include(CPack)
