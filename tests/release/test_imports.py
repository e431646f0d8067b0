from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions, and those only for types, count too."""
    graph = grimp.build_graph("roughtape", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "roughtape._report.card.html" in imports["roughtape._report.card.card"]
    TopologicalSorter(imports).prepare()  # Its CycleError lists the circle.
