# Tandem's CMake package. scripts/library puts it beside the header and the library.
#
#     find_package(Tandem REQUIRED PATHS that/folder)
#     target_link_libraries(game PRIVATE Tandem::library)
#
# Tandem::sidecar is the header alone, for a game that runs peer as a child. Tandem::ggpo is for a game written against ggponet.h.

if(TARGET Tandem::sidecar)
	return()
endif()

add_library(Tandem::sidecar INTERFACE IMPORTED)
set_target_properties(Tandem::sidecar PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}")

function(tandem_import target name)
	add_library(${target} SHARED IMPORTED)
	target_link_libraries(${target} INTERFACE Tandem::sidecar)
	if(WIN32)
		set_target_properties(${target} PROPERTIES
			IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/${name}.dll" IMPORTED_IMPLIB "${CMAKE_CURRENT_LIST_DIR}/${name}.lib")
	else()
		set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/lib${name}${CMAKE_SHARED_LIBRARY_SUFFIX}")
	endif()
endfunction()

tandem_import(Tandem::library tandem)
target_compile_definitions(Tandem::library INTERFACE TANDEM_LIBRARY)

if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/ggponet.h")
	tandem_import(Tandem::ggpo ggpo)
	set_target_properties(Tandem::ggpo PROPERTIES IMPORTED_LINK_DEPENDENT_LIBRARIES Tandem::library)
endif()
